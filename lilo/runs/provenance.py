"""What a result depends on besides its settings: the software, and the policy's own files."""

import hashlib
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

from lilo.options import Options
from lilo.paths import OWN_POOL, SHIPPED
from lilo.plugins import is_reference

_PACKAGES = "lilo-stella hf-libero robosuite mujoco numpy scipy numba mplib open3d-cpu torch transformers"


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES.split()}


def checkpoint_of(policy: object) -> Path | None:
    """The folder that a policy's name stands for."""
    if not isinstance(policy, str) or policy in ("", "teacher") or "://" in policy:
        return None
    folder = SHIPPED if policy == "stella" else Path(policy).expanduser()
    return folder if folder.is_dir() else None


def taught_files() -> list[Path]:
    return sorted(OWN_POOL.resolve().glob("[!.]*.safetensors"))


def policy_hash(policy: object) -> str | None:
    """SHA-256 over a checkpoint's files, or the file that defines a policy that is loaded, and what was taught."""
    if folder := checkpoint_of(policy):
        files = sorted(filter(Path.is_file, folder.rglob("*")))
    else:
        module = sys.modules.get(_module_of(policy) or "")
        files = list(filter(Path.is_file, [Path(getattr(module, "__file__", None) or "")]))
    files += [] if policy == "teacher" else taught_files()
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest() if files else None


def own_code(options: Options) -> dict[str, Path]:
    """The packages in the working folder that the options name, and its Python files if they name any of these."""
    sensing = options.sensing
    senses = sensing.source, sensing.detector, sensing.pose_estimator, sensing.verifier
    modules = filter(None, map(_module_of, (options.policy, options.planner, *options.skills, *senses)))
    tops = {module.partition(".")[0] for module in modules}
    packages = [Path(top) for top in tops if Path(top).is_dir()]
    named = packages or any(Path(f"{top}.py").is_file() for top in tops)
    return {path.name: path for path in (*packages, *Path().glob("*.py"))} if named else {}


def _module_of(part: object) -> str | None:
    if isinstance(part, str):
        return part.partition(":")[0] if is_reference(part) else None
    return type(part).__module__
