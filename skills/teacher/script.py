"""The teacher's own kind of demonstration: waypoints, and what the gripper does at each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from perception.poses import UP, Array, Pose, invert, turn
from skills.ways import Way

STANDOFF = 0.10  # from an approach pose to first contact
RETREAT = 0.10
_DOWN = np.diag([1.0, -1.0, -1.0])
_KEPT = 200  # ways offered for a skill


@dataclass(frozen=True)
class Manner:
    """How a script's keyframes are gone through. Collections hold indices of keyframes."""

    grips: Sequence[float]  # the gripper's command from each keyframe on
    passed: Collection[int] = ()  # those that it need not stop at
    gentle: Collection[int] = ()  # those that it moves to at half speed
    pressed: Collection[int] = ()  # those that it moves to while bearing down
    press: float = 0.0  # how hard, as a share of an action's full scale


@dataclass(frozen=True, eq=False)
class Script:
    keyframes: Pose  # (k, 4, 4) in the reference frame
    manner: Manner

    @property
    def grips(self) -> Sequence[float]:
        return self.manner.grips


def pointing_down(yaws: Array) -> Array:
    """Gripper orientations (n, 3, 3) that point down and close along each yaw."""
    return turn(yaws[:, None] * UP) @ _DOWN


def tilt_cost(poses: Pose) -> Array:
    """The arm works best with the hand pointing down."""
    return np.arccos(np.clip(-poses[..., 2, 2], -1, 1)) ** 2


def scripted_ways(
    reference: Pose, poses: Sequence[Pose], manner: Manner, costs: Array, onward: Pose | None = None
) -> list[Way]:
    """The cheapest of n candidates; `poses` holds, for each keyframe, its (n, 4, 4) poses in the world."""
    best = np.argsort(costs, kind="stable")[: min(_KEPT, np.isfinite(costs).sum())]
    candidates = invert(reference) @ np.stack(poses, axis=1)[best]
    return [
        Way(reference, keyframes, Script(keyframes, manner), float(costs[i]), None if onward is None else onward[i])
        for i, keyframes in zip(best, candidates, strict=True)
    ]
