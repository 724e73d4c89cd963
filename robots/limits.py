"""Where an arm may go, and how fast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perception.boxes import corners
from perception.poses import Array, Pose
from robots.interface import Arm
from robots.kinematics import link_poses

SLOW, FASTEST = 0.1, 0.4  # m/s at the gripper: the default, and the most that can be asked for


def joint_speed(speed: float) -> float:
    """The limit in rad/s that goes with one in m/s."""
    return 5 * speed


@dataclass(frozen=True)
class Limits:
    arm: Arm
    joints: Array  # (joints, 2): the range that may be commanded, which is wider than the one planned in
    workspace: Array  # (2, 3): the corners, in the world, of the box that the whole hand stays in
    speed: float = SLOW

    def pose(self, joints: Array) -> Pose:
        return self.arm.world_from_base @ link_poses(self.arm.offsets, joints)[-1]

    def clip(self, joints: Array) -> Array:
        return joints.clip(*self.joints.T)

    def seconds(self, start: Array, end: Array) -> float:
        """The least time between two nearby postures."""
        travel = np.linalg.norm((self.pose(end) - self.pose(start))[:3, 3])
        return float(max(travel / self.speed, abs(end - start).max() / joint_speed(self.speed)))

    def overhang(self, pose: Pose, margin: float = 0) -> Array:
        """(2, 3): how far the open hand reaches past the workspace's low faces, and past its high ones."""
        points, (low, high) = self._hand @ pose[:3, :3].T + pose[:3, 3], self.workspace
        return (np.array([low - points.min(axis=0), points.max(axis=0) - high]) + margin).clip(0)

    @cached_property
    def _hand(self) -> Array:
        return corners(self.arm.hand.shape(self.arm.hand.max_opening))
