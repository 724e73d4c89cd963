"""A real arm's planning model, from its Denavit-Hartenberg table and a few measurements."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perception.boxes import make_boxes
from perception.poses import UP, Array, Pose, make_pose, turn
from robots.interface import Arm, Hand

Rows = Sequence[Sequence[float]]

_PLANNING_MARGIN, _COMFORT_MARGIN = 0.03, 0.15  # radians inside the range that may be commanded
_SPHERE_POINTS = 48


@dataclass(frozen=True)
class Tool:
    """A parallel gripper. Its frame lies 9 mm short of the fingertips, as on the Panda that the policy learned on."""

    length: float  # from the flange to that frame
    turn: float  # radians about the flange's z, from its x to the closing axis
    max_opening: float
    palm: Rows  # boxes in that frame: the low corner, then the high one
    finger: Rows  # those of the finger on the +x side, when shut

    @property
    def hand(self) -> Hand:
        finger = _boxes(self.finger)
        return Hand(_boxes(self.palm), (finger * [-1, *[1] * 14], finger), self.max_opening)


@dataclass(frozen=True)
class Design:
    table: Rows  # modified DH, a row for each joint: alpha in degrees, a, d, and theta's offset in degrees
    flange: float  # along the last joint's axis
    spheres: Sequence[Rows]  # (x, y, z, radius) whose hull holds a link, from the base to the last but one
    joints: Array  # (joints, 2): the range that may be commanded
    home: Sequence[float]

    def arm(self, tool: Tool, world_from_base: Pose, stand: float = 0) -> Arm:
        """`stand` is the height of what the base is bolted to, which counts as part of it."""
        offsets = [
            make_pose((a, 0, 0), turn([np.radians(alpha), 0, 0])) @ make_pose(d * UP, turn(np.radians(theta) * UP))
            for alpha, a, d, theta in self.table
        ]
        offsets.append(make_pose((self.flange + tool.length) * UP, turn(tool.turn * UP)))
        hulls = {f"link{index}": _around(np.array(spheres)) for index, spheres in enumerate(self.spheres)}
        hulls["link0"] = np.vstack([hulls["link0"], hulls["link0"] - stand * UP])
        limits, comfort = (self.joints + margin * np.array([1, -1]) for margin in (_PLANNING_MARGIN, _COMFORT_MARGIN))
        inertia = np.eye(len(self.home))  # no joint is preferred
        return Arm(np.array(offsets), hulls, tool.hand, world_from_base, np.array(self.home), inertia, limits, comfort)


def _boxes(rows: Rows) -> Array:
    low, high = np.hsplit(np.array(rows), 2)
    return make_boxes((low + high) / 2, (high - low) / 2)


def _around(spheres: Array) -> Array:
    heights = np.linspace(-1, 1, _SPHERE_POINTS)
    bearings, radii = np.pi * (3 - np.sqrt(5)) * np.arange(_SPHERE_POINTS), np.sqrt(1 - heights**2)
    directions = np.column_stack([radii * np.cos(bearings), radii * np.sin(bearings), heights])
    return (spheres[:, None, :3] + spheres[:, None, 3:] * directions).reshape(-1, 3)
