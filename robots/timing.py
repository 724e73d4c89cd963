"""Turning a path into a trajectory."""

from itertools import pairwise

import numpy as np

from perception.poses import Array
from robots.drivers import PERIOD
from robots.limits import Limits

SPARE = 1.03  # times the least time, so that the safety layer has nothing to cut
_SPACING = 0.01  # radians
_RAMP = 0.3  # seconds from rest to full speed
_SWERVE = 0.15  # the most that the velocity may change at a corner, as a share of full speed


def trajectory(path: Array, limits: Limits) -> Array:
    """Joint angles for each tick, on the straight lines through `path`, from rest to rest and slowing for corners."""
    legs = [(a, b, int(abs(b - a).max() / _SPACING) + 2) for a, b in pairwise(path) if abs(b - a).max() > 1e-9]
    if not legs:
        return path[-1:]
    points = np.vstack([*(np.linspace(*leg, endpoint=False) for leg in legs), path[-1]])
    least = SPARE * np.array([limits.seconds(*pair) for pair in pairwise(points)])
    velocities = np.diff(points, axis=0) / least[:, None]
    turns = np.linalg.norm(np.diff(velocities, axis=0), axis=1) / np.linalg.norm(velocities[1:], axis=1)
    pace = np.concatenate([[0], _SWERVE / np.maximum(turns, _SWERVE), [0]])  # at each point, as a share of full speed
    for index, seconds in enumerate(least):
        pace[index + 1] = min(pace[index + 1], np.sqrt(pace[index] ** 2 + 2 * seconds / _RAMP))
    for index, seconds in reversed(list(enumerate(least))):
        pace[index] = min(pace[index], np.sqrt(pace[index + 1] ** 2 + 2 * seconds / _RAMP))
    times = np.concatenate([[0], np.cumsum(2 * least / (pace[:-1] + pace[1:]))])
    ticks = np.arange(1, times[-1] / PERIOD + 1) * PERIOD
    return np.column_stack([np.interp(ticks, times, angles) for angles in points.T])
