"""Point clouds from depth cameras."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from perception.boxes import Boxes
from perception.meshes import box_mesh
from perception.poses import Array, Pose, invert

VOXEL = 0.01


@dataclass(frozen=True)
class DepthView:
    """A pinhole camera's depth picture. The camera's x points right, y down and z ahead."""

    depth: NDArray[np.float32]  # (height, width) in metres along z; 0 where there is nothing to use
    focal_length: float  # in pixels; the principal point is the picture's centre
    world_from_camera: Pose


def fuse(views: Iterable[DepthView], low: Array, high: Array) -> Array:
    """One point per occupied voxel between the world corners `low` and `high`, in a repeatable order."""
    import open3d  # here, so that what only draws pictures does not load it

    cloud = open3d.geometry.PointCloud()
    for view in views:
        height, width = view.depth.shape
        lens = open3d.camera.PinholeCameraIntrinsic(
            width, height, view.focal_length, view.focal_length, (width - 1) / 2, (height - 1) / 2
        )
        cloud += open3d.geometry.PointCloud.create_from_depth_image(
            open3d.geometry.Image(view.depth), lens, invert(view.world_from_camera), depth_scale=1.0
        )
    cloud = cloud.crop(open3d.geometry.AxisAlignedBoundingBox(low, high))
    return np.array(cloud.voxel_down_sample(VOXEL).points)


def thinned(points: Array, voxel: float = VOXEL) -> Array:
    """The mean of the points in each voxel."""
    import open3d

    return np.array(open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).voxel_down_sample(voxel).points)


def skin(boxes: Boxes) -> Array:
    """One point per voxel on the faces of the boxes."""
    mesh = box_mesh(boxes)
    count = int(8 * np.linalg.norm(mesh.areas, axis=1).sum() / VOXEL**2)
    return thinned(mesh.sample(count)[0]) if count else np.empty((0, 3))
