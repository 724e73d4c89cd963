"""A surface as even samples, with a grid that gives the nearest one to any point in a single look-up."""

from typing import NamedTuple

import numpy as np
import scipy  # which loads `ndimage` only when it is used
from numpy.typing import NDArray

from perception.meshes import Mesh
from perception.poses import Array

Indices = NDArray[np.intp]

_SAMPLES = 8000
_FINEST, _COARSEST = 0.002, 0.005  # between samples
_MARGIN = 0.02  # of the grid around the surface
_THICKNESSES = np.arange(0.002, 0.021, 0.002)  # of walls


class Surface(NamedTuple):
    points: Array  # (n, 3), shuffled, so that the first few are a fair sample
    normals: Array
    colours: Array
    twins: NDArray[np.int32]  # for each sample, the one on the other side of its wall, or else itself
    nearest: NDArray[np.int32]  # for each cell of the grid
    low: Array  # the grid's corner
    spacing: float  # of both the samples and the grid
    centre: Array
    radius: float


def mesh_surface(mesh: Mesh) -> Surface:
    area = float(np.linalg.norm(mesh.areas, axis=1).sum())
    spacing = float(np.clip(np.sqrt(area / _SAMPLES), _FINEST, _COARSEST))
    return make_surface(*mesh.sample(int(4 * area / spacing**2) + 1), spacing)


def make_surface(points: Array, normals: Array, colours: Array, spacing: float) -> Surface:
    """From dense points, of which each cell keeps one for each side of a wall."""
    low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    shape = np.ceil((high - low) / spacing).astype(int)

    def cells(positions: Array) -> Indices:
        return np.asarray(np.ravel_multi_index(tuple(((positions - low) / spacing).astype(int).T), shape, mode="clip"))

    sides = np.take_along_axis(normals, abs(normals).argmax(axis=1)[:, None], axis=1)[:, 0] > 0
    rng = np.random.default_rng(0)
    shuffled = rng.permutation(len(points))
    kept = rng.permutation(shuffled[np.unique((2 * cells(points) + sides)[shuffled], return_index=True)[1]])
    points, normals, colours = points[kept], normals[kept], colours[kept]

    grid = np.full(shape, -1, np.int32)
    grid.flat[cells(points)] = twins = np.arange(len(points), dtype=np.int32)
    nearest = grid[tuple(scipy.ndimage.distance_transform_edt(grid < 0, return_distances=False, return_indices=True))]
    for thickness in _THICKNESSES[::-1]:
        behind = nearest.flat[cells(points - thickness * normals)]
        twins = np.where((normals[behind] * normals).sum(axis=1) < -0.5, behind, twins)
    centre = (low + high) / 2
    radius = float(np.linalg.norm(points - centre, axis=1).max())
    return Surface(points, normals, colours, twins, nearest, low, spacing, centre, radius)
