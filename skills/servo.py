"""Turning a wanted motion into an action."""

import numpy as np

from perception.poses import Array, Pose, turn_between
from robots.interface import ACTION_SCALE

_GAIN = 2.0  # the controller covers about a quarter of an action's offset in one step
_LAG = 0.035  # seconds that the gripper takes to change speed


def pose_error(pose: Pose, target: Pose) -> Array:
    """(6,): the shift, then the rotation vector, from `pose` to `target`."""
    return np.concatenate([target[:3, 3] - pose[:3, 3], turn_between(pose, target)])


def servo(error: Array, velocity: Array, grip: float, norm: float = 2) -> Array:
    """The action that closes a `pose_error` quickly, along a straight line and without overshooting.

    Its shift is limited in that `norm`. Actions are clipped along each axis, so infinity gives all the speed there is.
    """
    shift, twist = (_GAIN * (error - _LAG * velocity) / ACTION_SCALE).reshape(2, 3)
    return np.hstack(
        [shift / np.maximum(1, np.linalg.norm(shift, norm)), twist / np.maximum(1, np.linalg.norm(twist)), grip]
    )
