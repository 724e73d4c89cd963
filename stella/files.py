"""Versioned safetensors files, and folders, written whole or not at all."""

import json
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from stella.documents import VERSION, other_version
from stella.errors import StellaError

MAX_TEXT_BYTES = 1 << 20


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A place to write a file or folder, which becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    workshop = path.with_name(f".{secrets.token_hex(6)}.partial")
    workshop.mkdir()
    try:
        yield workshop / path.name
        (workshop / path.name).replace(path)
    finally:
        shutil.rmtree(workshop)


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise StellaError(f"{path} already exists. Choose another name, or delete it.")


def write(path: Path, kind: str, arrays: Mapping[str, Any], facts: Any, save: Callable[..., None] = save_file) -> None:
    """Store arrays, and `facts` as JSON."""
    with whole(path) as partial:
        save(arrays, partial, {"stella": json.dumps({"kind": kind, "version": VERSION, "facts": facts})})
        partial.chmod(partial.parent.stat().st_mode & 0o666)  # safetensors ignores the umask


def read(path: Path, kind: str, framework: str = "numpy") -> tuple[Any, Any]:
    """The open file, whose arrays stay on disk until asked for, and its facts."""
    try:
        file = safe_open(path, framework)
        header = json.loads((file.metadata() or {}).get("stella", "{}"))
    except (OSError, SafetensorError, ValueError) as error:
        raise StellaError(f"Cannot read {path} ({error}). Restore the file, or make it again.") from None
    if header.get("kind") != kind:
        raise StellaError(f"{path} is not a {kind} file. Use one that lilo wrote.")
    if header["version"] != VERSION:
        raise StellaError(f"{path}: {other_version(header['version'])}")
    return file, header["facts"]


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A text file that a person may have saved."""
    try:
        if path.stat().st_size > limit:
            raise StellaError(f"{path} is larger than the limit of {limit:,} bytes. Check that it is the right file.")
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise StellaError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise StellaError(f"Cannot read {path} ({error.strerror}). Check the path.") from None
