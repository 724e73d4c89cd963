"""Rigid transforms as 4 x 4 matrices in metres. `a_from_b` maps points in frame b to frame a; world z is up."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[np.float64]
Pose = Array  # (4, 4); (..., 4, 4) where a function says "poses"

UP = np.array([0.0, 0.0, 1.0])


def make_pose(position: ArrayLike = (0, 0, 0), rotation: ArrayLike = ((1, 0, 0), (0, 1, 0), (0, 0, 1))) -> Pose:
    """Poses from positions (..., 3) and rotation matrices (..., 3, 3), which broadcast."""
    position, rotation = np.asarray(position), np.asarray(rotation)
    poses = np.zeros((*np.broadcast(position[..., 0], rotation[..., 0, 0]).shape, 4, 4))
    poses[..., :3, :3], poses[..., :3, 3], poses[..., 3, 3] = rotation, position, 1
    return poses


def invert(pose: Pose) -> Pose:
    return make_pose(-pose[:3, 3] @ pose[:3, :3], pose[:3, :3].T)


def shifted(poses: Pose, offset: ArrayLike) -> Pose:
    """Poses moved by offsets (..., 3) along the axes of their parent frame."""
    return make_pose(np.add(poses[..., :3, 3], offset), poses[..., :3, :3])


def turn(rotation_vector: ArrayLike) -> Array:
    """Rotation matrices for rotation vectors (..., 3) in radians."""
    return Rotation.from_rotvec(rotation_vector).as_matrix()


def even_turns(count: int, axis: Array = UP) -> Array:
    """Rotation matrices (count, 3, 3) that go once round an axis."""
    return turn(np.arange(count)[:, None] * 2 * np.pi / count * axis)


def turn_about(points: Array, rotations: Array) -> Pose:
    """The motions that turn by rotation matrices (..., 3, 3) and leave `points` (..., 3) where they are."""
    return make_pose(points, rotations) @ make_pose(-points)


def turn_between(start: Pose, end: Pose) -> Array:
    """The rotation vectors, in the parent's axes, that take the orientations of `start` to those of `end`."""
    relative = end[..., :3, :3] @ np.swapaxes(start[..., :3, :3], -1, -2)
    return Rotation.from_matrix(relative, assume_valid=True).as_rotvec()


def angle_between(start: Pose, end: Pose) -> Array:
    """The angles between the orientations of poses."""
    trace = (start[..., :3, :3] * end[..., :3, :3]).sum(axis=(-1, -2))
    return np.arccos(np.clip((trace - 1) / 2, -1, 1))


def distance_between(start: Pose, end: Pose) -> Array:
    """The distances between the positions of poses."""
    return np.linalg.norm(end[..., :3, 3] - start[..., :3, 3], axis=-1)


def upright(pose: Pose) -> Pose:
    """The frame at the same place with z up, and the yaw of the first body axis that lies roughly level."""
    level = pose[:2, 0] if abs(pose[2, 0]) < 0.7 else pose[:2, 1]
    (cos, sin), (x, y, z) = level / np.hypot(*level), pose[:3, 3]
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1]])
