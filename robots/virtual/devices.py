"""An arm and a gripper that work a virtual world's motors directly, for a design with no firmware to rehearse."""

from dataclasses import dataclass

import numpy as np

from perception.poses import Array
from robots.clock import Clock
from robots.drivers import Reading
from robots.virtual.world import World

_NEWTONS, _FINGER_SPEED = 100, 0.12  # at full force; m/s of opening


@dataclass(frozen=True)
class VirtualArm:
    """Implements `ArmDriver`."""

    world: World
    clock: Clock

    def read(self) -> Reading:
        return Reading(self.world.joints(), self.clock.now())

    def start(self) -> None:
        """It has power from the start."""

    def move(self, target: Array) -> None:
        self.world.aim(target)

    def stop(self, joints: Array | None) -> None:
        self.world.aim(self.world.joints())


@dataclass(frozen=True)
class VirtualGripper:
    """Implements `Device`."""

    world: World
    clock: Clock
    force: float

    def read(self) -> Reading:
        return Reading(np.array([self.world.opening()]), self.clock.now())

    def start(self) -> None:
        """It has power from the start."""

    def move(self, target: Array) -> None:
        self.world.grip(float(target[0]), _NEWTONS * self.force, _FINGER_SPEED)
