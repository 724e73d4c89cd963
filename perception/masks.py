"""Which object each pixel of a frame shows, by drawing the estimate and checking it against the measured depth."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from perception.beliefs import Belief
from perception.boxes import Boxes, moved
from perception.cameras import Frame
from perception.jit import hot
from perception.poses import Array, Pose, invert
from perception.surfaces import Surface

Labels = NDArray[np.int32]  # (height, width): the number of each pixel's belief, or NOTHING

NOTHING = -1
_AGREEMENT = 0.02  # between drawn and measured depth


def label(frame: Frame, beliefs: Iterable[Belief], hand: Boxes, stride: int = 1) -> Labels:
    """For the middle pixel of each `stride` by `stride` block. Where no depth was read, the `hand` may be in front."""
    middle, lens, camera_from_world = stride // 2, frame.lens, invert(frame.world_from_camera)
    shape = frame.colour[middle::stride, middle::stride].shape[:2]
    scaled = np.array([lens.fx, lens.fy, lens.cx - middle, lens.cy - middle]) / stride
    labels, drawn = np.full(shape, NOTHING, np.int32), np.full(shape, np.inf)
    for belief in beliefs:
        for link, pose in zip(belief.model.links, belief.link_poses, strict=True):
            _draw(link.surface, camera_from_world @ pose, scaled, belief.number, labels, drawn)
    measured = np.zeros(shape) if frame.depth is None else frame.depth[middle::stride, middle::stride].astype(float)
    _check(labels, drawn, measured, scaled, moved(hand, camera_from_world))
    return labels


@hot
def _draw(surface: Surface, m: Pose, lens: Array, number: int, labels: Labels, drawn: Array) -> None:
    height, width = labels.shape
    for k in range(-1, len(surface.points)):  # the whole ball first, in case none of it is in view
        px, py, pz = surface.centre if k < 0 else surface.points[k]
        x = m[0, 0] * px + m[0, 1] * py + m[0, 2] * pz + m[0, 3]
        y = m[1, 0] * px + m[1, 1] * py + m[1, 2] * pz + m[1, 3]
        z = m[2, 0] * px + m[2, 1] * py + m[2, 2] * pz + m[2, 3]
        if k < 0:
            far = z + surface.radius
            if abs(x) - surface.radius > far * width / lens[0] or abs(y) - surface.radius > far * height / lens[1]:
                return
        elif z > 0.01:
            u, v = lens[0] * x / z + lens[2], lens[1] * y / z + lens[3]
            reach = max(0.8 * surface.spacing * lens[0] / z, 0.5)
            for row in range(max(int(v - reach + 1), 0), min(int(v + reach + 1), height)):
                for column in range(max(int(u - reach + 1), 0), min(int(u + reach + 1), width)):
                    if z < drawn[row, column]:
                        labels[row, column], drawn[row, column] = number, z


@hot
def _check(labels: Labels, drawn: Array, measured: Array, lens: Array, hand: Boxes) -> None:
    for v in range(labels.shape[0]):
        for u in range(labels.shape[1]):
            if labels[v, u] == NOTHING:
                continue
            z, read = drawn[v, u], measured[v, u]
            if 0 < read < np.inf:
                if abs(read - z) > _AGREEMENT * (1 if read < z else 3):
                    labels[v, u] = NOTHING
            elif _blocked(hand, (u - lens[2]) / lens[0], (v - lens[3]) / lens[1], z):
                labels[v, u] = NOTHING


@hot
def _blocked(boxes: Boxes, across: float, down: float, depth: float) -> bool:
    """Whether a pixel's ray enters one of the boxes before `depth`."""
    for box in boxes:
        enters, leaves = -np.inf, depth
        for i in range(3):
            centre = box[0] * box[3 + i] + box[1] * box[6 + i] + box[2] * box[9 + i]
            rate = across * box[3 + i] + down * box[6 + i] + box[9 + i] + 1e-12
            first, second = (centre - box[12 + i]) / rate, (centre + box[12 + i]) / rate
            enters, leaves = max(enters, min(first, second)), min(leaves, max(first, second))
        if 0 < enters < leaves:
            return True
    return False
