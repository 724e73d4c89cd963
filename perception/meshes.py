"""Coloured triangle meshes, in metres."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike

from perception.boxes import Boxes, corners
from perception.poses import Array, Pose
from perception.scene import Image

_LONGEST_EDGE = 0.015  # of a triangle whose corners stand for its texture
_TEXELS = 128  # about as fine as a camera sees an object from across the table
_BOX_FACES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])


@dataclass(frozen=True)
class Mesh:
    triangles: Array  # (n, 3, 3), anticlockwise from outside
    colours: Array  # (n, 3, 3): RGB from 0 to 1 at each corner; NaN where it is not known

    def moved(self, pose: Pose) -> "Mesh":
        return Mesh(self.triangles @ pose[:3, :3].T + pose[:3, 3], self.colours)

    @property
    def areas(self) -> Array:
        """(n, 3): each triangle's normal, as long as its area."""
        first, second, third = self.triangles.transpose(1, 0, 2)
        return np.cross(second - first, third - first) / 2

    def sample(self, count: int) -> tuple[Array, Array, Array]:
        """Points spread over the surface, with their normals and colours. Always the same ones."""
        rng, areas = np.random.default_rng(0), self.areas
        sizes = np.linalg.norm(areas, axis=1)
        which = np.searchsorted(np.cumsum(sizes), (np.arange(count) + 0.5) / count * sizes.sum())
        weights = rng.dirichlet(np.ones(3), count)
        points, colours = (np.einsum("ni,nij->nj", weights, each[which]) for each in (self.triangles, self.colours))
        return points, areas[which] / sizes[which, None], colours


def plain_mesh(triangles: Array, colour: ArrayLike = np.nan) -> Mesh:
    return Mesh(triangles, np.broadcast_to(np.asarray(colour, float), triangles.shape))


def box_mesh(boxes: Boxes, colour: ArrayLike = np.nan) -> Mesh:
    quads = corners(boxes).reshape(-1, 8, 3)[:, _BOX_FACES]
    return plain_mesh(quads[:, :, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3), colour)


def textured_mesh(triangles: Array, places: Array, texture: Image) -> Mesh:
    """`places` (n, 3, 2) are where the corners lie in the texture: from 0 to 1, rightwards and then downwards."""
    small = np.asarray(PIL.Image.fromarray(texture).resize((_TEXELS, _TEXELS), PIL.Image.Resampling.BOX))
    fine = _subdivided(np.concatenate([triangles, places], axis=2))
    columns, rows = np.moveaxis(np.floor(fine[..., 3:] * _TEXELS).astype(int) % _TEXELS, -1, 0)
    return Mesh(fine[..., :3], small[rows, columns, :3] / 255)


def joined(meshes: Iterable[Mesh]) -> Mesh:
    triangles, colours = zip(*((mesh.triangles, mesh.colours) for mesh in meshes), strict=True)
    return Mesh(np.concatenate(triangles), np.concatenate(colours))


def _subdivided(triangles: Array) -> Array:
    """Halve the longest edges until all are short. A corner is its position, then anything to interpolate."""
    done = []
    while len(triangles):
        edges = np.linalg.norm(np.roll(triangles[..., :3], -1, axis=1) - triangles[..., :3], axis=2)
        long = edges.max(axis=1) > _LONGEST_EDGE
        done.append(triangles[~long])
        order = (edges[long].argmax(axis=1)[:, None] + np.arange(3)) % 3
        start, end, apex = np.take_along_axis(triangles[long], order[..., None], axis=1).transpose(1, 0, 2)
        middle = (start + end) / 2
        triangles = np.concatenate([np.stack([start, middle, apex], 1), np.stack([middle, end, apex], 1)])
    return np.concatenate(done)
