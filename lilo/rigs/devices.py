"""Connecting to the devices that a robot file names. Nothing here moves one."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from lilo.errors import InputError
from lilo.plugins import import_object, is_reference
from lilo.rigs.mounts import base_pose
from lilo.rigs.robot_file import Camera, Point, RobotFile
from perception.boxes import make_boxes, moved
from robots.cameras.mounted import Feed, LiveFeed, Mount
from robots.cameras.realsense import RealSense
from robots.cameras.usb import UsbCamera
from robots.cameras.zed import Zed
from robots.clock import Clock
from robots.drivers import ArmDriver, Device
from robots.franka.driver import Franka, FrankaHand
from robots.franka.model import HAND, ROBOTIQ, franka
from robots.franka.robotiq import STROKE, Robotiq
from robots.limits import Limits, joint_speed
from robots.own import OwnArm
from robots.piper.driver import Piper, PiperGripper, listen
from robots.piper.model import GRIPPER, piper
from robots.shapes import Design, Tool

_CAMERA_BODY = make_boxes([0, 0, -0.015], [0.045, 0.015, 0.013])  # a RealSense D435's, behind its lens
_WIDEST_RANGE = 4 * np.pi  # anything wider is in degrees


@dataclass(frozen=True)
class Wires:
    """Where the devices are."""

    address: str
    port: str | None
    clock: Clock
    stand_ins: tuple[ArmDriver, Device] | None = None  # for the arm and the gripper of a user's own, in a rehearsal


@cache
def own_arm(name: str) -> OwnArm:
    """One object opens both devices, so that they can share a connection."""
    found = import_object(name)
    if missing := [part for part in ("design", "tool", "open_arm", "open_gripper") if not hasattr(found, part)]:
        raise InputError(f"{name} has no `{missing[0]}`. docs/hardware.md says what an arm of your own needs.")
    if not (isinstance(design := found.design, Design) and isinstance(found.tool, Tool)):
        raise InputError(f"{name} needs a `lilo.Design` as its `design`, and a `lilo.Tool` as its `tool`.")
    count, ranges = len(design.table), np.asarray(design.joints)
    if (len(design.spheres), len(design.home), ranges.shape) != (count, count, (count, 2)):
        raise InputError(
            f"The design of {name} has {count} joints. Give as many `spheres`, `joints` and `home` angles."
        )
    if not ((ranges[:, 0] < design.home) & (design.home < ranges[:, 1])).all() or abs(ranges).max() > _WIDEST_RANGE:
        raise InputError(f"The design of {name} needs `joints` in radians, each with its `home` angle inside.")
    return found


def connect_arm(setup: RobotFile, wires: Wires, stack: ExitStack) -> tuple[ArmDriver, Design]:
    speed = joint_speed(setup.speed)
    if is_reference(setup.arm):
        own = own_arm(setup.arm)
        if wires.stand_ins:
            return wires.stand_ins[0], own.design
        return stack.enter_context(own.open_arm(wires.address, wires.clock, speed)), own.design
    if setup.arm == "piper":
        sdk = listen(wires.address, "virtual" if setup.simulated else "socketcan")
        stack.callback(sdk.DisconnectPort)
        driver = Piper(sdk, wires.clock, speed)
        return driver, piper(driver.firmware)
    arm = Franka(wires.address, wires.clock, speed, setup.realtime and not setup.simulated)
    return stack.enter_context(closing(arm)), franka(setup.arm)


def connect_gripper(setup: RobotFile, wires: Wires, stack: ExitStack) -> Device:
    """A Piper's is on the bus that `connect_arm` opens."""
    gripper = setup.gripper
    if wires.stand_ins:
        return wires.stand_ins[1]
    if is_reference(setup.arm):
        return stack.enter_context(own_arm(setup.arm).open_gripper(wires.address, wires.clock, gripper.force))
    if setup.arm == "piper":
        return PiperGripper(wires.address, wires.clock, gripper.force)
    if gripper.kind == "own":
        return stack.enter_context(closing(FrankaHand(wires.address, wires.clock, gripper.force)))
    timeout = 10 if setup.simulated else 0.2  # a busy machine is not a broken cable
    robotiq = Robotiq(str(wires.port), wires.clock, gripper.force, gripper.stroke or STROKE, timeout)
    return stack.enter_context(closing(robotiq))


def connect_camera(name: str, camera: Camera, clock: Clock, stack: ExitStack) -> Feed:
    device: Any
    if camera.python and camera.kind == "zed":
        device = Zed(str(camera.device), camera.python.expanduser(), camera.size, clock)
    else:
        device = (RealSense if camera.kind == "realsense" else UsbCamera)(str(camera.device), camera.size, clock)
    stack.callback(device.close)
    return stack.enter_context(closing(LiveFeed(name, device.grab)))


def describe(setup: RobotFile, design: Design, mounts: Mapping[str, Mount], table: Point) -> Limits:
    """The planning model and the limits, with the table's origin at `table`. A wrist camera counts as hand."""
    tool = replace(_tool(setup), **setup.gripper.model_dump(include={"length", "turn"}, exclude_none=True))
    arm = design.arm(tool, base_pose(setup, table), max(0, setup.base.height))
    cameras = [moved(_CAMERA_BODY, mount.pose) for mount in mounts.values() if mount.on_wrist]
    arm = replace(arm, hand=replace(arm.hand, palm=np.vstack([arm.hand.palm, *cameras])))
    workspace = np.transpose([setup.workspace.x, setup.workspace.y, setup.workspace.z]) + table
    return Limits(arm, design.joints, workspace, table[2], setup.speed)


def _tool(setup: RobotFile) -> Tool:
    if setup.franka:
        return ROBOTIQ if setup.gripper.kind == "robotiq" else HAND
    return GRIPPER if setup.arm == "piper" else own_arm(setup.arm).tool
