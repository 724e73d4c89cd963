"""What the safety layer needs from the devices. Only it may call a method that moves one."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

from perception.poses import Array
from robots.interface import SetupError
from stella.extras import needs

RATE = 30  # commands a second
PERIOD = 1 / RATE


@dataclass(frozen=True)
class Reading:
    values: Array  # an arm's joint angles, or a gripper's opening
    time: float  # when they were measured, on the robot's clock
    fault: str | None = None  # why it cannot be moved, and the remedy


class Device(Protocol):
    def read(self) -> Reading:
        """Never moves anything. `RobotFault` if the device is known to be gone."""

    def start(self) -> None:
        """Make ready to move. This may itself move something."""

    def move(self, target: Array) -> None:
        """Go to a nearby target, and stay there until told otherwise. Does not wait."""


class ArmDriver(Device, Protocol):
    def stop(self, joints: Array | None) -> None:
        """Come to rest under power. `joints` are the present angles, if those are known."""


def import_sdk(module: str, extra: str) -> Any:
    with needs(extra, SetupError):
        return import_module(module)
