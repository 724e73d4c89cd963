"""`lilo doctor`: what is wrong with the installation or with a robot's devices, and how to fix it. Nothing moves."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from lilo.errors import InputError
from robots.interface import RobotFault, SetupError
from robots.support import LIBRARIES_REMEDY, check_support, check_version
from stella.errors import StellaError
from stella.extras import packages_of

_LEAST_DEPTH = 0.2  # of a picture's pixels


class Finding(NamedTuple):
    subject: str
    well: bool
    text: str


def check_installation() -> Iterator[Finding]:
    yield (packages := _find("packages", _packages))
    if packages.well:  # or the others might crash
        checks = {"libraries": _libraries, "meshes": _meshes, "rendering": _rendering, "policy": _policy}
        yield from (_find(subject, check) for subject, check in checks.items())


def check_robot(path: str) -> Iterator[Finding]:
    from lilo.rigs.devices import Wires, connect_arm, connect_camera, connect_gripper
    from lilo.rigs.mounts import ORIGIN, read_mounts
    from lilo.rigs.rehearsal import Props, rehearse
    from lilo.rigs.robot_file import read_robot
    from robots.clock import WallClock, wait
    from robots.drivers import Device
    from robots.safety import PICTURE_AGE, STATE_AGE

    setup = read_robot(path)
    mounts = read_mounts(path, setup)
    with ExitStack() as stack:
        rehearsal = rehearse(setup, ORIGIN, Props(), stack) if setup.simulated else None
        wires = rehearsal.wires if rehearsal else Wires(str(setup.address), setup.gripper.port, WallClock())

        def read(device: Device) -> np.ndarray:
            wait(wires.clock, 0.1)
            if (reading := device.read()).fault or wires.clock.now() - reading.time > STATE_AGE:
                raise RobotFault(reading.fault or "It reports nothing. Check its power and its cable.")
            return reading.values

        def arm() -> str:
            driver, _ = connect_arm(setup, wires, stack)
            firmware = f", firmware {driver.firmware}" if hasattr(driver, "firmware") else ""
            return f"{setup.arm}{firmware}, joints at {np.degrees(read(driver)).round().astype(int).tolist()} degrees"

        def camera(name: str) -> str:
            feed = (
                rehearsal.cameras[name] if rehearsal else connect_camera(name, setup.cameras[name], wires.clock, stack)
            )
            first = feed.newest()
            wait(wires.clock, PICTURE_AGE)
            if (shot := feed.newest()).time == first.time or wires.clock.now() - shot.time > PICTURE_AGE:
                raise RobotFault("Its pictures come too seldom or too late. Give it a USB 3 port of its own.")
            seen = None if shot.depth is None else float((shot.depth > 0).mean())
            if seen is not None and seen < _LEAST_DEPTH:
                raise RobotFault(f"Only {seen:.0%} of its pixels have a depth. Uncover it, or move it further away.")
            if name not in mounts:
                raise InputError(f"It works, but is not calibrated. Run `lilo calibrate {name} --robot {path}`.")
            depth = "no depth" if seen is None else f"depth in {seen:.0%} of them"
            return f"{shot.colour.shape[1]} x {shot.colour.shape[0]} pixels, {depth}"

        yield _find("arm", arm)
        yield _find("gripper", lambda: f"{1000 * read(connect_gripper(setup, wires, stack))[0]:.0f} mm open")
        for name in setup.cameras:
            yield _find(f"camera {name}", partial(camera, name))


def _find(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, True, check())
    except (InputError, SetupError, RobotFault, StellaError, OSError) as error:
        return Finding(subject, False, str(error))


def _packages() -> str:
    check_support()
    for package in (needs := packages_of()):
        check_version(package)
    return f"Python {sys.version.split()[0]}, and all {len(needs)} that lilo needs"


def _libraries() -> str:
    for module in ("cv2", "open3d", "mplib"):
        try:
            import_module(module)
        except (ImportError, OSError) as error:
            raise SetupError(f"{module} does not load ({error}). {LIBRARIES_REMEDY}") from None
    return "OpenCV, Open3D and MPLib load"


def _meshes() -> str:
    from robots.libero.stock import assets_folder

    return str(assets_folder())


def _rendering() -> str:
    from robots.libero.cameras import Canvas, mujoco

    model = mujoco.MjModel.from_xml_string('<mujoco><worldbody><geom size="1" rgba="1 0 0 1"/></worldbody></mujoco>')
    data, scene, camera = mujoco.MjData(model), mujoco.MjvScene(model, 1), mujoco.MjvCamera()
    mujoco.mj_forward(model, data)
    mujoco.mjv_defaultFreeCamera(model, camera)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)
    red, green, _ = Canvas(model).draw(scene, 32, 32)[0][16, 16]
    if red <= green:
        raise SetupError("OpenGL starts, but draws nothing. Update the graphics driver, or set MUJOCO_GL=osmesa.")
    return "a test picture came out right"


def _policy() -> str:
    from lilo.policies.loading import load_policy

    load_policy("stella")
    return "the shipped one loads"
