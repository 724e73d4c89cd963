"""The one line that the command prints for an error that its user can put right."""

import sys
from typing import Any

import typer

from lilo.errors import unknown

# By module, so that none is imported just to catch its errors.
_SELF_EXPLAINING = {
    "lilo.errors": ["InputError"],
    "lilo.runs.parallel": ["WorkerDied"],
    "perception.errors": ["PerceptionError"],
    "robots.interface": ["SetupError", "RobotFault", "Unstable"],
    "skills.policy": ["PolicyError"],
    "stella.errors": ["StellaError"],
}


def explain(error: Exception) -> str | None:
    """None for a bug, which keeps its traceback."""
    if isinstance(error, typer.TyperException):
        return _misuse(error)
    if isinstance(error, ImportError):
        return _not_installed(error)
    if isinstance(error, OSError):
        if error.filename:
            return f"Cannot use {error.filename} ({error.strerror}). Check the path and its permissions."
        return f"Reading or writing failed ({error.strerror or error}). Check the paths, and the disk's free space."
    loaded = _SELF_EXPLAINING.keys() & sys.modules.keys()
    kinds = tuple(getattr(sys.modules[module], name) for module in loaded for name in _SELF_EXPLAINING[module])
    return str(error) if isinstance(error, kinds) else None


def _not_installed(error: ImportError) -> str | None:
    if not isinstance(error, ModuleNotFoundError):
        return f"{error}. `lilo doctor` says how to fix it." if "shared object" in str(error) else None
    from stella.extras import install_command, packages_of, version_of

    if missing := [package for package in packages_of() if not version_of(package)]:
        return f"{error}. This command needs the rest of lilo. Run: {install_command(missing)}"
    if error.name in ("mplib", "open3d"):  # pip leaves them out on other platforms
        return f"{error}. lilo's simulator and planner need Linux on x86-64. Run them there."
    return None


def _misuse(error: Any) -> str:
    context = getattr(error, "ctx", None)
    if context and hasattr(error, "possibilities"):
        parameters = context.command.get_params(context)
        options = [name for each in parameters for name in (*each.opts, *each.secondary_opts) if name.startswith("--")]
        return str(unknown("option", error.option_name, options))
    return f"{error.format_message().removesuffix('.')}. See `{context.command_path if context else 'lilo'} --help`."
