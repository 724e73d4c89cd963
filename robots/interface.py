"""What skills need from a robot.

The gripper frame sits between the fingertips: x is the closing axis and z points out of the hand.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from perception.boxes import Boxes
from perception.poses import Array, Pose, invert

# An action is 7 numbers in [-1, 1], at 20 Hz: a position offset, a rotation vector, and the gripper's direction.
ACTION_SCALE = np.array([0.05, 0.05, 0.05, 0.5, 0.5, 0.5])  # metres and radians at full scale
OPEN, CLOSE = -1.0, 1.0


class SetupError(RuntimeError):
    """The robot or simulator cannot start; the message names the remedy."""


class RobotFault(RuntimeError):
    """The robot has been halted, and holds its pose and its grip; the message names the cause and the remedy."""


class Unstable(RuntimeError):
    """A simulation has diverged, so nothing that follows means anything."""


@dataclass(frozen=True)
class GripperState:
    pose: Pose
    velocity: Array  # (6,) linear in m/s, then angular in rad/s
    opening: float  # between the fingers, in metres
    commanded_opening: float  # where the fingers are being driven to

    def relative_to(self, frame: Pose) -> "GripperState":
        velocity = (self.velocity.reshape(2, 3) @ frame[:3, :3]).ravel()
        return GripperState(invert(frame) @ self.pose, velocity, self.opening, self.commanded_opening)


@dataclass(frozen=True)
class Hand:
    """The gripper's shape in its own frame, with the fingers shut."""

    palm: Boxes
    fingers: tuple[Boxes, Boxes]  # on the -x side, then the +x side
    max_opening: float

    def fingers_at(self, opening: float) -> list[Boxes]:
        shift = np.zeros(15)
        shift[0] = opening / 2
        return [self.fingers[0] - shift, self.fingers[1] + shift]

    def shape(self, opening: float) -> Boxes:
        return np.vstack([self.palm, *self.fingers_at(opening)])


@dataclass(frozen=True)
class Arm:
    """The model that motion is planned with."""

    offsets: Pose  # (joints + 1, 4, 4): each link, then the gripper, in the frame before it. Joints turn about z
    hulls: Mapping[str, Array]  # per link, from the base outwards: points whose convex hull is its shape
    hand: Hand
    world_from_base: Pose
    home: Array  # the posture that the controller leans towards
    inertia: Array  # (joints, joints) in that posture, which decides how it leans
    limits: Array  # (joints, 2): the range that motion is planned in
    comfort: Array  # (joints, 2): the narrower range in which the controller tracks well


class Robot(Protocol):
    @property
    def arm(self) -> Arm: ...

    def joints(self) -> Array:
        """The arm's joint angles."""

    def gripper(self) -> GripperState:
        """The gripper's state in the world frame."""

    def step(self, action: Array) -> None:
        """Carry out one action, given in the world's axes."""


@runtime_checkable
class JointRobot(Robot, Protocol):
    """A robot whose joints can be commanded as well. Its arm lags behind its commands, and its clock runs on."""

    def follow(self, path: Array, watch: Callable[[], None]) -> None:
        """Move through joint angles (n, joints) and come to rest, or stop short at a limit. `watch` may raise."""

    def step_joints(self, joints: Array, opening: float, seconds: float) -> None:
        """Carry out one action of a joint-space policy, in `seconds` or as fast as the speed limits allow."""

    def heading(self) -> GripperState:
        """The state that the actions so far are taking the gripper to, as LIBERO's Panda would report it."""

    def rest(self) -> None:
        """Wait until the arm has caught up with its commands."""

    def now(self) -> float:
        """Seconds on the robot's clock."""
