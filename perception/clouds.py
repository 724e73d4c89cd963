"""Point clouds from depth cameras."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from perception.boxes import Boxes
from perception.meshes import box_mesh
from perception.poses import Array, Pose

VOXEL = 0.01


@dataclass(frozen=True)
class DepthView:
    """A pinhole camera's depth picture. The camera's x points right, y down and z ahead."""

    depth: NDArray[np.float32]  # (height, width) in metres along z; 0 where there is nothing to use
    focal_length: float  # in pixels; the principal point is the picture's centre
    world_from_camera: Pose

    def points(self) -> Array:
        """(3, n), in the world."""
        (height, width), pose, seen = self.depth.shape, self.world_from_camera, self.depth > 0
        rows, columns = np.nonzero(seen)
        rays = np.array([columns - (width - 1) / 2, rows - (height - 1) / 2, np.full(len(rows), self.focal_length)])
        return pose[:3, :3] @ (rays * (self.depth[seen] / self.focal_length)) + pose[:3, 3:]


def fuse(views: Iterable[DepthView], low: Array, high: Array) -> Array:
    """One point per occupied voxel between the world corners `low` and `high`, in a repeatable order."""
    points, counts = np.hstack([view.points() for view in views]), ((high - low) / VOXEL).astype(int)
    cells = np.floor((points - low[:, None]) / VOXEL).astype(int)
    inside = ((cells >= 0) & (cells < counts[:, None])).all(axis=0)
    _, first = np.unique(np.ravel_multi_index(tuple(cells[:, inside]), tuple(counts)), return_index=True)
    return points.T[inside][first]


def thinned(points: Array, voxel: float = VOXEL) -> Array:
    """The mean of the points in each voxel."""
    import open3d  # here, because it takes half a second and oracle perception does without

    return np.array(open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).voxel_down_sample(voxel).points)


def skin(boxes: Boxes) -> Array:
    """One point per voxel on the faces of the boxes."""
    mesh = box_mesh(boxes)
    count = int(8 * np.linalg.norm(mesh.areas, axis=1).sum() / VOXEL**2)
    return thinned(mesh.sample(count)[0]) if count else np.empty((0, 3))
