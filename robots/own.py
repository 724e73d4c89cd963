"""What a user writes so that a robot file can name an arm that lilo has no driver for."""

from contextlib import AbstractContextManager
from typing import Protocol

from robots.clock import Clock
from robots.drivers import ArmDriver, Device
from robots.shapes import Design, Tool


class OwnArm(Protocol):
    """Opening a device must move nothing. Only the safety layer commands what is opened."""

    design: Design
    tool: Tool

    def open_arm(self, address: str, clock: Clock, joint_speed: float) -> AbstractContextManager[ArmDriver]:
        """`joint_speed` is lilo's limit in rad/s, for the arm to enforce too if it can."""

    def open_gripper(self, address: str, clock: Clock, force: float) -> AbstractContextManager[Device]:
        """`force` is a share of the most that it has."""
