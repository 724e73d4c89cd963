"""Shapes as unions of oriented boxes, and the room between them."""

import numpy as np
from numpy.typing import ArrayLike

from perception.jit import compiled
from perception.poses import Array, Pose

Boxes = Array  # (n, 15): centre, row-major rotation matrix, half sizes

NO_BOXES: Boxes = np.empty((0, 15))
_CORNER_SIGNS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])


def make_boxes(centres: ArrayLike, half_sizes: ArrayLike, rotations: ArrayLike = (1, 0, 0, 0, 1, 0, 0, 0, 1)) -> Boxes:
    boxes = np.empty((np.size(centres) // 3, 15))
    boxes[:, :3], boxes[:, 3:12], boxes[:, 12:] = centres, np.reshape(rotations, (-1, 9)), half_sizes
    return boxes


def box_around(points: Array) -> Boxes:
    """The smallest box along the frame's axes that holds the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    return make_boxes((low + high) / 2, (high - low) / 2)


def box_axes(boxes: Boxes) -> Array:
    return boxes[:, 3:12].reshape(-1, 3, 3)


def centre_of(boxes: Boxes) -> Array:
    """The centre of mass, at an even density."""
    return np.average(boxes[:, :3], axis=0, weights=boxes[:, 12:].prod(axis=1))


def moved(boxes: Boxes, pose: Pose) -> Boxes:
    return make_boxes(boxes[:, :3] @ pose[:3, :3].T + pose[:3, 3], boxes[:, 12:], pose[:3, :3] @ box_axes(boxes))


def corners(boxes: Boxes) -> Array:
    """All corners, (8 n, 3)."""
    offsets = (_CORNER_SIGNS * boxes[:, None, 12:]) @ box_axes(boxes).transpose(0, 2, 1)
    return (boxes[:, None, :3] + offsets).reshape(-1, 3)


def clearance(shape: Boxes, poses: Pose, obstacles: Boxes, limit: float = 0.03) -> Array:
    """The room, up to `limit`, between the obstacles and `shape` at each of `poses`; negative where they overlap.

    It is the gap along the best separating axis, so it never exceeds the true distance.
    """
    flat = np.ascontiguousarray(poses).reshape(-1, 4, 4)
    room = _clearance(np.ascontiguousarray(shape), flat, np.ascontiguousarray(obstacles), float(limit))
    return room.reshape(poses.shape[:-2])


def free_travel(shape: Boxes, poses: Pose, direction: Array, obstacles: Boxes, gap: float, limit: float) -> Array:
    """How far, up to `limit`, `shape` can move from each of `poses` (n, 4, 4) before it is `gap` from an obstacle."""
    poses, travel, moving = poses.copy(), np.zeros(len(poses)), np.arange(len(poses))
    while len(moving):
        room = clearance(shape, poses[moving], obstacles) - gap
        free = (room > 1e-4) & (travel[moving] < limit)
        moving, step = moving[free], np.maximum(room[free], 1e-3)
        travel[moving] += step
        poses[moving, :3, 3] += step[:, None] * direction
    return np.minimum(travel, limit)


@compiled
def _clearance(shape: Boxes, poses: Pose, obstacles: Boxes, limit: float) -> Array:
    result = np.full(len(poses), limit)
    extents, extent = np.empty((len(obstacles), 3)), np.empty(3)
    for index in range(len(obstacles)):
        _extent(obstacles[index], extents[index])
    box, scratch = np.empty(15), np.empty((4, 3))
    middle, radius = _sphere_around(shape)
    near = np.empty(len(obstacles), np.int64)
    for k in range(len(poses)):
        pose, count = poses[k], 0
        for i in range(3):
            box[i] = pose[i, 3] + pose[i, 0] * middle[0] + pose[i, 1] * middle[1] + pose[i, 2] * middle[2]
        for index in range(len(obstacles)):  # so that the rest of a crowded scene costs little
            for i in range(3):
                if abs(obstacles[index, i] - box[i]) - extents[index, i] - radius > limit:
                    break
            else:
                near[count], count = index, count + 1
        for part in shape:
            for i in range(3):
                box[i] = pose[i, 3] + pose[i, 0] * part[0] + pose[i, 1] * part[1] + pose[i, 2] * part[2]
                box[12 + i] = part[12 + i]
                for j in range(3):
                    box[3 + 3 * i + j] = pose[i, 0] * part[3 + j] + pose[i, 1] * part[6 + j] + pose[i, 2] * part[9 + j]
            _extent(box, extent)
            for index in near[:count]:
                for i in range(3):
                    if abs(obstacles[index, i] - box[i]) - extents[index, i] - extent[i] > result[k]:
                        break
                else:
                    result[k] = min(result[k], _gap(box, obstacles[index], result[k], scratch))
    return result


@compiled
def _sphere_around(shape: Boxes) -> tuple[Array, float]:
    middle, radius = shape[:, :3].sum(axis=0) / max(len(shape), 1), 0.0
    for part in shape:
        radius = max(radius, np.sqrt(((part[:3] - middle) ** 2).sum()) + np.sqrt((part[12:] ** 2).sum()))
    return middle, radius


@compiled
def _extent(box: Array, out: Array) -> None:
    """The half sizes of the axis-aligned box around `box`."""
    for i in range(3):
        out[i] = abs(box[3 + 3 * i]) * box[12] + abs(box[4 + 3 * i]) * box[13] + abs(box[5 + 3 * i]) * box[14]


@compiled
def _gap(a: Array, b: Array, enough: float, scratch: Array) -> float:
    """The widest gap between two boxes over their 15 separating axes, or any gap past `enough`."""
    r, t = scratch[:3], scratch[3]  # b's axes and centre in a's frame
    for i in range(3):
        t[i] = a[3 + i] * (b[0] - a[0]) + a[6 + i] * (b[1] - a[1]) + a[9 + i] * (b[2] - a[2])
        for j in range(3):
            r[i, j] = a[3 + i] * b[3 + j] + a[6 + i] * b[6 + j] + a[9 + i] * b[9 + j]
    gap = -np.inf
    for i in range(3):
        gap = max(gap, abs(t[i]) - a[12 + i] - abs(r[i, 0]) * b[12] - abs(r[i, 1]) * b[13] - abs(r[i, 2]) * b[14])
        along = abs(t[0] * r[0, i] + t[1] * r[1, i] + t[2] * r[2, i])
        gap = max(gap, along - b[12 + i] - abs(r[0, i]) * a[12] - abs(r[1, i]) * a[13] - abs(r[2, i]) * a[14])
    if gap >= enough:
        return gap
    for i in range(3):
        i1, i2 = (i + 1) % 3, (i + 2) % 3
        for j in range(3):
            j1, j2 = (j + 1) % 3, (j + 2) % 3
            length_squared = r[i1, j] ** 2 + r[i2, j] ** 2
            if length_squared > 1e-6:
                reach = a[12 + i1] * abs(r[i2, j]) + a[12 + i2] * abs(r[i1, j])
                reach += b[12 + j1] * abs(r[i, j2]) + b[12 + j2] * abs(r[i, j1])
                gap = max(gap, (abs(t[i2] * r[i1, j] - t[i1] * r[i2, j]) - reach) / np.sqrt(length_squared))
    return gap
