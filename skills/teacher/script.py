"""The teacher's own kind of demonstration: waypoints, and what the gripper does at each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perception.poses import UP, Array, Pose, invert, turn
from skills.ways import Way

STANDOFF = 0.10  # from an approach pose to first contact
RETREAT = 0.10
_DOWN = np.diag([1.0, -1.0, -1.0])
_KEPT = 200  # ways offered for a skill


@dataclass(frozen=True, eq=False)
class Script:
    keyframes: Pose  # (k, 4, 4) in the reference frame
    grips: Sequence[float]  # the gripper's command from each keyframe on


def pointing_down(yaws: Array) -> Array:
    """Gripper orientations (n, 3, 3) that point down and close along each yaw."""
    return turn(yaws[:, None] * UP) @ _DOWN


def scripted_ways(reference: Pose, poses: Sequence[Pose], grips: Sequence[float], costs: Array) -> list[Way]:
    """The cheapest of n candidates; `poses` holds, for each keyframe, its (n, 4, 4) poses in the world."""
    best = np.argsort(costs, kind="stable")[:_KEPT]
    candidates = invert(reference) @ np.stack(poses, axis=1)[best]
    return [
        Way(reference, keyframes, Script(keyframes, grips), float(cost))
        for keyframes, cost in zip(candidates, costs[best], strict=True)
    ]
