"""Grasps, found by casting level rays through a shape for two opposing faces."""

import numpy as np

from perception.boxes import Boxes, centre_of, clearance, corners, make_boxes
from perception.jit import compiled
from perception.poses import UP, Array, Pose, make_pose, shifted, turn
from robots.interface import Hand
from skills.teacher.script import STANDOFF, pointing_down

_YAWS = np.arange(24) * np.pi / 24
_DEPTHS = np.array([0.007, 0.013, 0.019, 0.025])  # of the grasp, below the shape's top
_SPACING = 0.005
_LOWEST = 0.012  # above the shape's bottom, so that the fingertips clear the table
_FINGER_ROOM = 0.003
_LEAN = 0.33
_TILTS = np.radians(
    [0, 20, -20, 40, -40, 55, -55, 70, -70, 85, -85]
)  # about the closing axis, for grasps from any side
_CANDIDATES = 600
_LEAST_ALIGNED = 0.95  # the cosine between the closing axis and a face's normal, seen from above


def above(grasps: Pose, shape: Boxes) -> Pose:
    """The approach poses of grasps: over them, and clear of the whole shape."""
    return shifted(grasps, (corners(shape)[:, 2].max() + STANDOFF - grasps[:, 2, 3])[:, None] * UP)


def backed_off(grasps: Pose, shape: Boxes) -> Pose:
    """The approach poses of grasps from any side: back along the hand's axis, and clear of the whole shape."""
    back = -grasps[:, :3, 2]
    overhang = (back @ corners(shape).T).max(axis=1) - (back * grasps[:, :3, 3]).sum(axis=1)
    return shifted(grasps, np.maximum(STANDOFF, overhang + 0.05)[:, None] * back)


def find_grasps(
    shape: Boxes, frame: Pose, hand: Hand, rng: np.random.Generator, any_side: bool = False
) -> tuple[Pose, Array]:
    """Gripper poses that pinch `shape`, with the cost of each; `frame` gives the yaw that the search is aligned to."""
    points = corners(shape)
    centre = centre_of(shape)
    top, radius = points[:, 2].max(), np.linalg.norm(points[:, :2] - centre[:2], axis=1).max()
    depths = np.concatenate([_DEPTHS, np.arange(0.035, 0.2, 0.012)]) if any_side else _DEPTHS
    heights = np.unique(np.maximum(top - depths, points[:, 2].min() + _LOWEST))
    sideways = _SPACING * np.arange(-(radius // _SPACING), radius // _SPACING + 1)
    grid = np.meshgrid(_YAWS + np.arctan2(frame[1, 0], frame[0, 0]), sideways, heights)
    yaws, sides, levels = (axis.ravel() for axis in grid)
    directions = np.column_stack([np.cos(yaws), np.sin(yaws), np.zeros_like(yaws)])
    origins = np.column_stack([centre[0] - sides * directions[:, 1], centre[1] + sides * directions[:, 0], levels])

    ray, along, alignment, slope = _pinches(origins, directions, shape, hand.max_opening - 2 * _FINGER_ROOM).T
    ray = ray.astype(int)
    costs = 12 * (1 - alignment) + 25 * abs(sides[ray]) + 8 * abs(along)
    if any_side:
        chosen = rng.integers(len(ray), size=8 * _CANDIDATES) if len(ray) else ray
        leans = rng.choice(_TILTS, (len(chosen), 1)) * [1, 0, 0]
        costs = (costs + 30 * (1 - alignment) + 8 * abs(levels[ray] - centre[2]))[chosen]
    else:
        costs += 50 * abs(top - levels[ray] - 0.02)
        chosen = np.resize(np.argsort(costs, kind="stable")[:250], _CANDIDATES if len(ray) else 0)
        # Leaning spares the arm its awkward postures: sideways along the faces, or with them if they slope.
        leans = np.zeros((len(chosen), 3))
        style = rng.integers(4, size=len(chosen))
        leans[:, 0] = _LEAN * np.array([0, 0, -1, 1])[style]
        leans[:, 1] = np.where(style == 1, np.clip(slope[chosen], -_LEAN, _LEAN), 0)
        costs = costs[chosen] + 0.5 * abs(leans[:, 0])
    ray, along = ray[chosen], along[chosen]
    grasps = make_pose(origins[ray] + along[:, None] * directions[ray], pointing_down(yaws[ray]) @ turn(leans))
    back = -grasps[:, None, :3, 2] if any_side else UP
    entry = shifted(grasps[:, None], np.array([0, 0.015, 0.03, 0.06])[:, None] * back)
    room = clearance(hand.shape(hand.max_opening), entry, shape, limit=0.008).min(axis=1)
    costs -= 80 * room
    if any_side:  # a pinch at the very edge slips
        core = make_boxes(np.zeros(3), [hand.max_opening / 2, 0.001, 0.001])
        around = grasps[:, None] @ make_pose(0.009 * np.array([[0, 1, 0], [0, -1, 0], [0, 0, -1]]))
        costs += 0.7 * (clearance(core, around, shape, limit=0.001) > 0).sum(axis=1)
    fits = np.flatnonzero(room > _FINGER_ROOM)[:_CANDIDATES]
    grasps[rng.random(len(grasps)) < 0.5, :3, :2] *= -1  # the hand works either way round
    return grasps[fits], costs[fits]


@compiled
def _pinches(origins: Array, directions: Array, shape: Boxes, widest: float) -> Array:
    """Rows of (ray, distance along it to the pinch's middle, alignment of its worse face, slope of its faces)."""
    found = [(0.0, 0.0, 0.0, 0.0)]  # Numba needs a first row to know the type
    spans = np.empty((len(shape), 6))
    for ray in range(len(origins)):
        count = 0
        for box in shape:
            _cross(origins[ray], directions[ray], box, spans[count])
            count += spans[count, 0] < spans[count, 1]
        hits = spans[:count]
        for first in hits:
            for last in hits:
                enter, leave, alignment = first[0], last[1], min(first[2], last[3])
                if 0 < leave - enter < widest and alignment > _LEAST_ALIGNED:
                    for other in hits:  # both faces must be on the outside
                        if other[0] < enter < other[1] or other[0] < leave < other[1]:
                            break
                    else:
                        found.append((float(ray), (enter + leave) / 2, alignment, (first[4] + last[5]) / 2))
    return np.array(found)[1:]


@compiled
def _cross(origin: Array, direction: Array, box: Array, out: Array) -> None:
    """Where a level ray enters and leaves a box, its alignment with those two faces, and their slopes."""
    out[0], out[1] = -np.inf, np.inf
    for axis in range(3):
        x, y, z = box[3 + axis], box[6 + axis], box[9 + axis]
        offset = (box[0] - origin[0]) * x + (box[1] - origin[1]) * y + (box[2] - origin[2]) * z
        rate = direction[0] * x + direction[1] * y + 1e-12
        middle, half = offset / rate, box[12 + axis] / abs(rate)
        alignment = abs(rate) / np.hypot(x, y) if abs(z) < 0.75 else 0.0
        if middle - half > out[0]:
            out[0], out[2], out[4] = middle - half, alignment, z * np.sign(rate)
        if middle + half < out[1]:
            out[1], out[3], out[5] = middle + half, alignment, z * np.sign(rate)
