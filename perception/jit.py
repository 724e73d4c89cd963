"""Numba compilation, cached in the user's cache folder and not beside the source."""

import os
from collections.abc import Callable
from typing import TypeVar, cast

import numba
from platformdirs import user_cache_path

CACHE = user_cache_path("lilo")
os.environ.setdefault("NUMBA_CACHE_DIR", str(CACHE / "numba"))
numba.core.config.reload_config()

Function = TypeVar("Function", bound=Callable)


def compiled(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True)(function))


def hot(function: Function) -> Function:
    """Compiled for a loop over pixels or points: inlined, with no checks on division and any order of arithmetic."""
    liberties = {"afn", "arcp", "contract", "nsz", "reassoc"}
    return cast(Function, numba.njit(cache=True, error_model="numpy", fastmath=liberties, forceinline=True)(function))
