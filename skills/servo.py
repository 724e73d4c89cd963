"""Turning a wanted motion into an action."""

import numpy as np

from perception.poses import Array, Pose, turn_between
from robots.interface import ACTION_SCALE

_GAIN = 2.0  # the controller covers about a quarter of an action's offset in one step
_LAG = 0.035  # seconds that the gripper takes to change speed


def pose_error(pose: Pose, target: Pose) -> Array:
    """(6,): the shift, then the rotation vector, from `pose` to `target`."""
    return np.concatenate([target[:3, 3] - pose[:3, 3], turn_between(pose, target)])


def servo(error: Array, velocity: Array, grip: float) -> Array:
    """The action that closes a `pose_error` quickly, along a straight line and without overshooting."""
    offsets = (_GAIN * (error - _LAG * velocity) / ACTION_SCALE).reshape(2, 3)
    return np.append(offsets / np.maximum(1, np.linalg.norm(offsets, axis=1, keepdims=True)), grip)
