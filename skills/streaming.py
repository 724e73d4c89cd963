"""Interaction on an arm whose clock runs on, and which would stutter if the verifier looked while it moved."""

from collections.abc import Collection

import numpy as np

from perception.poses import Array, distance_between
from perception.scene import Perception
from robots.interface import Arm, GripperState, JointRobot
from skills.interaction import interact
from skills.policy import Policy
from skills.ways import Way

_NEAR, _SLOW = 0.03, 0.03  # metres from a keyframe, and m/s


def stream(
    robot: JointRobot, perception: Perception, policy: Policy, instruction: str, way: Way, visible: Collection[str]
) -> None:
    """Run the policy until it has been through its way, has stopped moving, or is out of steps."""
    heading = _Heading(robot, way)
    interact(heading, perception, policy, instruction, way, visible, heading.is_through)
    robot.rest()


class _Heading:
    """Implements `Robot`, with the gripper where its commands are taking it."""

    def __init__(self, robot: JointRobot, way: Way) -> None:
        self._robot, self._shuts = robot, way.demonstration.grips[-1] > 0
        *_, self._contact, self._end = way.poses
        self._touched, self._gripper = False, robot.heading()

    @property
    def arm(self) -> Arm:
        return self._robot.arm

    def joints(self) -> Array:
        return self._robot.joints()

    def gripper(self) -> GripperState:
        return self._gripper

    def step(self, action: Array) -> None:
        self._robot.step(action)
        self._gripper = self._robot.heading()
        self._touched |= bool(distance_between(self._gripper.pose, self._contact) < _NEAR)

    def is_through(self) -> bool:
        gripper = self._gripper
        there = distance_between(gripper.pose, self._end) < _NEAR and np.linalg.norm(gripper.velocity[:3]) < _SLOW
        return bool(self._touched and there and self._shuts == (gripper.commanded_opening == 0))
