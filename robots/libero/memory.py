"""MuJoCo keeps three copies of a scene's meshes and textures, each of hundreds of megabytes. One will do."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import mujoco

_release_freed_memory = ctypes.CDLL("libc.so.6").malloc_trim


@contextmanager
def compiling_frugally() -> Iterator[None]:
    """A model that is compiled in this block leaves nothing in the asset cache, nor its parsed form behind."""
    cache = mujoco.mj_getCache()
    capacity = mujoco.mj_getCacheCapacity(cache)
    mujoco.mj_clearCache(cache)
    mujoco.mj_setCacheCapacity(cache, 1)  # MuJoCo crashes if this is 0, or if the cache holds anything
    _release_freed_memory(0)
    try:
        yield
    finally:
        mujoco.mj_setCacheCapacity(cache, capacity)
        mujoco.MjModel.from_xml_string("<mujoco/>")  # only the latest parsed form is kept
        _release_freed_memory(0)
