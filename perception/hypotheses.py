"""Poses to start registration from."""

import numpy as np
import scipy  # which loads `ndimage` only when it is used

from perception.models import Model
from perception.poses import Array, Pose, even_turns, make_pose, turn, turn_about
from perception.surfaces import Surface

TIPS = turn(np.pi / 2 * np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [2, 0, 0]]))  # each side up

_UNSEEN_FOOT = 0.008  # the lowest part of an object is taken for what it stands on
_SAME_HEIGHT = 0.015
_LET_IN = 0.02  # a fixture may be let into the table this far, up to its origin
_FINEST, _COARSEST = 0.012, 0.025  # between the places of a sweep


def yawed(stances: Array, count: int) -> Array:
    return (even_turns(count)[:, None] @ stances).reshape(-1, 3, 3)


def centred(model: Model, rotations: Array, points: Array, table: float) -> Pose:
    """For points that are all one object's."""
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    return _placed(model, rotations, (low + high)[None, :2] / 2, low[2:], high[2:], table)


def swept(model: Model, rotations: Array, points: Array, table: float, centre: Array, reach: float) -> Pose:
    """For points of several objects: a grid of places among them, up to `reach` from a `centre`."""
    radius = model.whole.surface.radius
    step, corner = np.clip(radius / 4, _FINEST, _COARSEST), points[:, :2].min(axis=0)
    cells = tuple(((points[:, :2] - corner) / step).astype(int).T)
    highs, lows = np.full((2, cells[0].max() + 1, cells[1].max() + 1), [[[-np.inf]], [[np.inf]]])
    np.maximum.at(highs, cells, points[:, 2])
    np.minimum.at(lows, cells, points[:, 2])
    size = 2 * int(0.5 * radius / step) + 1
    highs, lows = scipy.ndimage.maximum_filter(highs, size), scipy.ndimage.minimum_filter(lows, size)
    places = corner + (np.moveaxis(np.indices(highs.shape), 0, -1) + 0.5) * step
    kept = np.isfinite(highs) & (np.linalg.norm(places - centre[:2], axis=-1) < reach)
    return _placed(model, rotations, places[kept], lows[kept], highs[kept], table)


def spun(surface: Surface, pose: Pose, axis: Array, count: int) -> Pose:
    """Turned about one of its own axes, through its bulk, to find a handle or a label."""
    bulk = np.median(surface.points[:300], axis=0)
    return pose @ turn_about(bulk, even_turns(count, axis))


def _placed(model: Model, rotations: Array, places: Array, lows: Array, highs: Array, table: float) -> Pose:
    """At each place and rotation: its top level with the highest point, its foot with the lowest, or on the table."""
    surface = model.whole.surface
    turned = surface.points[:300] @ rotations.transpose(0, 2, 1)
    bottoms, tops = turned.min(axis=1), turned.max(axis=1)
    if not model.movable:
        bottoms[:, 2] += np.clip(-bottoms[:, 2], 0, _LET_IN)
    hung = highs[:, None] - tops[:, 2]
    on_table = np.broadcast_to(table - bottoms[:, 2], hung.shape)
    stood = np.where(lows[:, None] < table + 3 * _UNSEEN_FOOT, on_table, lows[:, None] - _UNSEEN_FOOT - bottoms[:, 2])
    hangs = hung > on_table - _SAME_HEIGHT
    stands = (~hangs | (abs(hung - stood) > _SAME_HEIGHT)) & (stood < hung + surface.radius)
    shows = (np.minimum(stood, hung) > on_table + _UNSEEN_FOOT) & (
        table + np.ptp(turned[..., 2], axis=1) > lows[:, None]
    )
    which, place, rotation = np.nonzero([hangs, stands, shows])
    level, heights = places[place] - (bottoms + tops)[rotation, :2] / 2, np.array([hung, stood, on_table])
    return make_pose(np.column_stack([level, heights[which, place, rotation]]), rotations[rotation])
