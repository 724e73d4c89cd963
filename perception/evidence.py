"""What the pictures say of a pose: where the surface is seen, where the cameras see through it, and its colours."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from perception.jit import hot
from perception.poses import Array, Pose
from perception.surfaces import Surface
from perception.views import View, spread

FREE = -1  # the owner of a point that no object explains

_TOLERANCE = 0.003  # on top of the noise
_ENOUGH = 0.025  # support, for an object to count as seen
_FRINGE = 0.008  # conflict that the outline of a well placed object has
_PLENTY = 0.2  # support, for its colours to count in full
_DIMMEST, _BRIGHTEST = 0.25, 1.8  # the light on a surface
_HUE_SPREAD, _COLOUR_NOISE = 0.2, 0.025


@dataclass(frozen=True)
class Evidence:
    """Each is an area, as a share of the surface's, summed over the cameras. A ball in full view of one has 0.25."""

    support: Array  # seen where it should be
    conflict: Array  # seen through
    likeness: Array  # the part of the support that has the right colour

    @property
    def score(self) -> Array:
        """For choosing among poses."""
        return (self.support + 2 * self.likeness) / 3 - 2 * self.conflict

    @property
    def hidden(self) -> NDArray[np.bool_]:
        return (self.support < _ENOUGH) & (self.conflict < 2 * _FRINGE)

    @property
    def agreement(self) -> Array:
        """From 0 to 1: how well what is seen of it fits, however little that is."""
        return self._solid * (1 - (1 - self._alike) * (self.support / _PLENTY).clip(0, 1))

    @property
    def confidence(self) -> Array:
        """From 0 to 1: that it is there, on this evidence alone."""
        return self._solid * self._alike * (self.support / (4 * _ENOUGH)).clip(0, 1)

    @property
    def _solid(self) -> Array:
        return 1 / (1 + ((self.conflict - _FRINGE).clip(0) / (self.support + 1e-9) / 0.1) ** 2)

    @property
    def _alike(self) -> Array:
        return ((self.likeness / (self.support + 1e-9) - 0.15) / 0.35).clip(0, 1)


@hot
def weigh(
    surface: Surface, poses: Pose, count: int, view: View, owners: NDArray[np.int32], owner: int, totals: Array
) -> None:
    """Add one view's support, conflict and likeness to `totals` (3, n), from `count` samples at each of `poses`.

    Only points that are free or the `owner`'s give support.
    """
    points, normals = surface.points, surface.normals
    colour, depth, lens, numbers = view.colour, view.depth, view.lens, view.numbers
    count, m = min(count, len(points)), np.empty((3, 4))
    for n in range(len(poses)):
        for i in range(3):
            for j in range(4):
                m[i, j] = 0
                for k in range(4):
                    m[i, j] += view.camera_from_world[i, k] * poses[n, k, j]
        for k in range(count):
            x = m[0, 0] * points[k, 0] + m[0, 1] * points[k, 1] + m[0, 2] * points[k, 2] + m[0, 3]
            y = m[1, 0] * points[k, 0] + m[1, 1] * points[k, 1] + m[1, 2] * points[k, 2] + m[1, 3]
            z = m[2, 0] * points[k, 0] + m[2, 1] * points[k, 1] + m[2, 2] * points[k, 2] + m[2, 3]
            facing = 0.0
            for j in range(3):
                facing -= (m[0, j] * x + m[1, j] * y + m[2, j] * z) * normals[k, j]
            if facing <= 0 or z < 0.02:
                continue
            u, v = int(lens[0] * x / z + lens[2] + 0.5), int(lens[1] * y / z + lens[3] + 0.5)
            if not (0 < u < depth.shape[1] - 1 and 0 < v < depth.shape[0] - 1) or depth[v, u] == 0:
                continue
            facing /= np.sqrt(x * x + y * y + z * z)
            tolerance = _TOLERANCE + 2 * spread(view.noise, z)
            misfit = (depth[v, u] - z) * max(facing, 0.4) / tolerance
            if misfit > 1:
                nearest = depth[v, u]
                for row in range(v - 1, v + 2):
                    for column in range(u - 1, u + 2):
                        if 0 < depth[row, column] < nearest:
                            nearest = depth[row, column]
                totals[1, n] += facing / count * (nearest - z > 1.5 * tolerance)
            elif misfit > -1 and (numbers[v, u] < 0 or owners[numbers[v, u]] in (FREE, owner)):
                known = surface.colours[k, 0], surface.colours[k, 1], surface.colours[k, 2]
                alike = _likeness(known, (colour[v, u, 0] / 255, colour[v, u, 1] / 255, colour[v, u, 2] / 255))
                if numbers[v, u] >= 0 or (
                    alike > 0.5 and not np.isnan(known[0])
                ):  # only colour tells it from the table
                    share = facing / count * (1 - misfit * misfit)
                    totals[0, n] += share
                    totals[2, n] += share * alike


@hot
def _likeness(known: tuple[float, float, float], seen: tuple[float, float, float]) -> float:
    """From 0 to 1. The light may make a colour much darker or somewhat brighter, but does not change its hue."""
    if np.isnan(known[0]):
        return 1.0
    brightness = (seen[0] + seen[1] + seen[2]) / 3
    light = min(max(3 * brightness / (known[0] + known[1] + known[2] + 1e-6), _DIMMEST), _BRIGHTEST)
    unlike = 0.0
    for i in range(3):
        unlike += (seen[i] - min(light * known[i], 1)) ** 2
    return 1 / (1 + unlike / (_HUE_SPREAD * brightness + _COLOUR_NOISE) ** 2)
