"""Versioned safetensors files, written whole or not at all."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

VERSION = 1


class FormatError(ValueError):
    """A file or folder is not what it should be; the message names the remedy."""


def write(path: Path, kind: str, arrays: Mapping[str, np.ndarray], facts: Any) -> None:
    """Store arrays, and `facts` as JSON."""
    header = json.dumps({"kind": kind, "version": VERSION, "facts": facts})
    partial = path.with_suffix(".partial")
    partial.write_bytes(
        save({name: np.asarray(array, order="C") for name, array in arrays.items()}, {"stella": header})
    )
    partial.replace(path)


def read(path: Path, kind: str) -> tuple[dict[str, np.ndarray], Any]:
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("stella", "{}"))
            arrays = file.get_tensors()
    except (OSError, SafetensorError, ValueError) as error:
        raise FormatError(f"Cannot read {path} ({error}). Restore the file, or make it again.") from None
    if header.get("kind") != kind:
        raise FormatError(f"{path} is not a {kind} file. Use one that `lilo collect` or `lilo train` wrote.")
    if header["version"] != VERSION:
        raise FormatError(f"{path} has format version {header['version']}, and this is {VERSION}. Upgrade lilo.")
    return arrays, header["facts"]
