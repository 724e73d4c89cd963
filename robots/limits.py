"""Where an arm may go, and how fast."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perception.boxes import Boxes, box_around, clearance, corners, moved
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
    table: float  # the height that the links stay above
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
        points, (low, high) = self._corners @ pose[:3, :3].T + pose[:3, 3], self.workspace
        return (np.array([low - points.min(axis=0), points.max(axis=0) - high]) + margin).clip(0)

    def trespass(self, joints: Array) -> Array:
        """In metres: the hand's overhang, its depth in the robot's own base, and the links' depth in the table."""
        links = self.arm.world_from_base @ link_poses(self.arm.offsets, joints)
        hulls = list(self.arm.hulls.values())[2:]  # the first two never rise or fall
        lowest = min((hull @ link[2, :3]).min() + link[2, 3] for hull, link in zip(hulls, links[1:], strict=False))
        depths = np.array([-clearance(self._hand, links[-1], self._base, limit=0), self.table - lowest])
        return np.append(self.overhang(links[-1]), depths.clip(0))

    @cached_property
    def _hand(self) -> Boxes:
        return self.arm.hand.shape(self.arm.hand.max_opening)

    @cached_property
    def _corners(self) -> Array:
        return corners(self._hand)

    @cached_property
    def _base(self) -> Boxes:
        return moved(box_around(self.arm.hulls["link0"]), self.arm.world_from_base)
