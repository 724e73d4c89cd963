"""What stands behind the drivers when a robot file says `address: simulated`."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from lilo.rigs.devices import Wires, describe, own_arm
from lilo.rigs.mounts import true_mount
from lilo.rigs.robot_file import Point, RobotFile
from robots.clock import WallClock
from robots.franka.model import franka
from robots.franka.virtual import ADDRESS, FrankySim, Mirror
from robots.franka.virtual_robotiq import VirtualRobotiq
from robots.libero.simulator import Simulator
from robots.piper.model import piper
from robots.piper.virtual import VirtualPiper
from robots.shapes import Design
from robots.virtual.cameras import Painter, VirtualCamera
from robots.virtual.clock import WorldClock
from robots.virtual.devices import VirtualArm, VirtualGripper
from robots.virtual.model import Placement, Print
from robots.virtual.world import World

CHANNEL = "virtual-piper"


@dataclass(frozen=True)
class Props:
    """What a simulated robot finds around it."""

    scene: Simulator | None = None  # whose objects are laid out already; by default, a bare table
    shown: Print | None = field(default=None, compare=False)
    seed: int = 0  # of the cameras' noise
    real_time: bool = False  # otherwise a Piper runs in lock step, as fast as it can
    firmware: str = "S-V1.8-2"


@dataclass(frozen=True)
class Rehearsal:
    world: World
    painter: Painter
    wires: Wires
    cameras: dict[str, VirtualCamera]
    arm: Any  # a `VirtualPiper` or a `FrankySim`, on which faults can be rehearsed, or a `VirtualArm`
    robotiq: VirtualRobotiq | None


def rehearse(setup: RobotFile, table: Point, props: Props, stack: ExitStack) -> Rehearsal:
    world, painter = (_build.__wrapped__ if props.shown else _build)(setup, table, props)
    arm: Any
    robotiq, stand_ins, pace = None, None, WallClock() if props.real_time else None
    if setup.arm == "piper":
        world.reset(np.zeros(6), 0)
        arm = stack.enter_context(closing(VirtualPiper(world, CHANNEL, props.firmware)))
        address, clock = CHANNEL, WorldClock(world, [arm], pace)
    elif not setup.franka:
        world.reset(world.arm.home, 0)
        address, clock = "", WorldClock(world, [], pace)
        stand_ins = (arm := VirtualArm(world, clock)), VirtualGripper(world, clock, setup.gripper.force)
    else:
        world.reset(world.arm.home, world.arm.hand.max_opening)
        arm = stack.enter_context(closing(FrankySim(world.arm.home)))
        if setup.gripper.kind == "robotiq":
            robotiq = stack.enter_context(closing(VirtualRobotiq(world)))
        address, clock = ADDRESS, WorldClock(world, [Mirror(arm, world), *filter(None, [robotiq])], arm)
    rng = np.random.default_rng([props.seed, 4])
    cameras = {name: VirtualCamera(painter, name, each.size, clock, rng) for name, each in setup.cameras.items()}
    wires = Wires(address, robotiq.port if robotiq else None, clock, stand_ins)
    return Rehearsal(world, painter, wires, cameras, arm, robotiq)


@cached(LRUCache(1), key=lambda setup, table, props: (setup.model_dump_json(), table, props.scene, props.firmware))
def _build(setup: RobotFile, table: Point, props: Props) -> tuple[World, Painter]:
    mounts = {name: true_mount(setup, camera) for name, camera in setup.cameras.items()}
    arm = describe(setup, _design(setup, props), mounts, table).arm
    cameras = {
        name: (
            Placement(mount.pose if mount.on_wrist else arm.world_from_base @ mount.pose, mount.on_wrist),
            setup.cameras[name].field_of_view,
        )
        for name, mount in mounts.items()
    }
    world = World(arm, cameras, props.scene, props.shown)
    return world, Painter(world)


def _design(setup: RobotFile, props: Props) -> Design:
    if setup.franka:
        return franka(setup.arm)
    return piper(props.firmware) if setup.arm == "piper" else own_arm(setup.arm).design
