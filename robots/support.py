"""What the simulator and MPLib need of a machine, checked without loading them: without it, they crash."""

import ctypes
import os
import platform
from contextlib import suppress
from functools import cache
from importlib import import_module

from packaging.requirements import Requirement

from robots.interface import SetupError
from stella.extras import install_command, version_of

VERSIONS = {
    Requirement("mplib==0.2.1"): "its interface changes between versions",
    Requirement("mujoco>=3.3.7,<3.4"): "3.4 changes contacts, and LIBERO's scenes with them",
    Requirement("numpy<2"): "MPLib crashes under NumPy 2",
    Requirement("robosuite==1.4.0"): "LIBERO is written for that one",
}
SYSTEM_PACKAGES = "libegl1 libegl-mesa0 libgl1-mesa-dri libgl1 libopengl0 libglib2.0-0 libusb-1.0-0 libgomp1 libidn2-0"
LIBRARIES_REMEDY = f"On Debian or Ubuntu, run: sudo apt-get install {SYSTEM_PACKAGES}"
_EGL_EXTENSIONS = 0x3055
_OSMESA_REMEDY = "Unset MUJOCO_GL or, on Debian or Ubuntu, run: sudo apt-get install libosmesa6"


@cache
def check_support() -> None:
    if (machine := f"{platform.system()} {platform.machine()}") != "Linux x86_64":
        raise SetupError(f"lilo's simulator and planner need Linux on x86-64, and this is {machine}. Run them there.")
    for package, reason in VERSIONS.items():
        check_version(package, reason)
    with suppress(ImportError):
        import_module("triton")  # torch's CUDA build loads it later, and it crashes if Mesa's LLVM is loaded by then
    # MuJoCo loads OpenGL as it is imported, and robosuite imports OpenCV, which loads the other two.
    if os.environ.get("MUJOCO_GL") == "osmesa":
        _load("libOSMesa.so.8", _OSMESA_REMEDY)
    else:
        _check_egl()
    _load("libGL.so.1")
    _load("libglib-2.0.so.0")


def check_version(package: Requirement, reason: str = "") -> None:
    if not (found := version_of(package)):
        raise SetupError(f"{package.name} is not installed. Run: {install_command([package])}")
    if not package.specifier.contains(found, prereleases=True):
        problem = f"{package.name} is {found}, and lilo needs {package.specifier}{reason and f' ({reason})'}"
        raise SetupError(f"{problem}. Run: {install_command([package])}")


def _check_egl() -> None:
    query = _load("libEGL.so.1").eglQueryString
    query.restype = ctypes.c_char_p
    if b"_platform_device" not in (query(None, _EGL_EXTENSIONS) or b""):
        raise SetupError(f"EGL has no driver that can draw without a window. {LIBRARIES_REMEDY}")


def _load(name: str, remedy: str = LIBRARIES_REMEDY) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(name)
    except OSError as error:
        raise SetupError(f"A system library does not load ({error}). {remedy}") from None
