"""One depth picture, smoothed and turned into points, without the table and the robot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.boxes import Boxes
from perception.cameras import Depth, Frame
from perception.jit import hot
from perception.poses import Array, Pose, invert
from perception.scene import Image

FOOTPRINT = 0.003  # finer pixels than this, in metres, are skipped
_NOISE_NEAR = 0.0005
_SMOOTHING = 0.7  # the share of the noise that smoothing leaves
_ABOVE_TABLE = 0.002


class View(NamedTuple):
    colour: Image
    depth: Depth  # 0 where there is no reading
    lens: Array  # fx, fy, cx, cy
    camera_from_world: Pose
    noise: float  # the standard deviation of the depth at 1 m
    stride: int  # the frame's pixels to one of these
    numbers: NDArray[np.int32]  # of each pixel's point; -1 if it has none


def make_view(frame: Frame, noise: float) -> View:
    assert frame.depth is not None
    sample = frame.depth[::8, ::8]
    valid = sample[np.isfinite(sample) & (sample > 0)]
    stride = max(1, round(FOOTPRINT * frame.lens.fx / np.median(valid))) if len(valid) else 1
    stride = min(stride, max(1, len(frame.depth) // 48))
    colour, depth = (np.ascontiguousarray(each[::stride, ::stride]) for each in (frame.colour, frame.depth))
    lens = np.array([frame.lens.fx, frame.lens.fy, frame.lens.cx, frame.lens.cy]) / stride
    smooth, numbers = _smoothed(depth.astype(np.float32, copy=False), noise), np.full(depth.shape, -1, np.int32)
    return View(colour, smooth, lens, invert(frame.world_from_camera), _SMOOTHING * noise, stride, numbers)


@hot
def spread(noise: float, depth: float) -> float:
    """The standard deviation of a reading."""
    return _NOISE_NEAR + noise * depth * depth


@hot
def _smoothed(raw: Depth, noise: float) -> Depth:
    """Each reading is averaged with the pairs of opposite neighbours that are in line with it, which keeps edges."""
    height, width = raw.shape
    result = np.zeros_like(raw)
    for v in range(1, height - 1):
        for u in range(1, width - 1):
            z = raw[v, u]
            if 0 < z < np.inf:
                total, count, limit = z, 1, 6 * spread(noise, z)
                for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
                    pair = raw[v + down, u + across] + raw[v - down, u - across]
                    if abs(pair - 2 * z) < limit:
                        total, count = total + pair, count + 2
                result[v, u] = total / count if count > 1 else 0  # a reading that fits nothing is a flying pixel
    return result


@hot
def points_of(view: View, low: Array, high: Array, robot: Boxes, first: int) -> Array:
    """Rows (n, 7) of a position, the direction to the camera and the reading's spread, numbered from `first` on.

    Only what is between the corners `low` and `high` is kept, and only what is clearly higher than `low`.
    """
    depth, lens, pose = view.depth, view.lens, view.camera_from_world
    rows, count, eye = np.empty((depth.size, 7)), 0, np.zeros(3)
    for i in range(3):
        eye[i] = -(pose[0, i] * pose[0, 3] + pose[1, i] * pose[1, 3] + pose[2, i] * pose[2, 3])
    for v in range(depth.shape[0]):
        down = (v - lens[3]) / lens[1]
        for u in range(depth.shape[1]):
            z, across = depth[v, u], (u - lens[2]) / lens[0]
            rise, sigma = pose[0, 2] * across + pose[1, 2] * down + pose[2, 2], spread(view.noise, z)
            if z == 0 or not low[2] + _ABOVE_TABLE + 2.5 * sigma * abs(rise) < eye[2] + z * rise < high[2]:
                continue
            length = np.sqrt(across * across + down * down + 1)
            for i in range(3):
                ray = pose[0, i] * across + pose[1, i] * down + pose[2, i]
                rows[count, i], rows[count, 3 + i] = eye[i] + z * ray, -ray / length
            x, y, height = rows[count, 0], rows[count, 1], rows[count, 2]
            if low[0] < x < high[0] and low[1] < y < high[1] and not _inside(robot, x, y, height, 2.5 * sigma):
                rows[count, 6], view.numbers[v, u] = sigma, first + count
                count += 1
    return rows[:count]


@hot
def _inside(boxes: Boxes, x: float, y: float, z: float, margin: float) -> bool:
    for k in range(len(boxes)):
        dx, dy, dz = x - boxes[k, 0], y - boxes[k, 1], z - boxes[k, 2]
        for i in range(3):
            if abs(dx * boxes[k, 3 + i] + dy * boxes[k, 6 + i] + dz * boxes[k, 9 + i]) > boxes[k, 12 + i] + margin:
                break
        else:
            return True
    return False
