"""An object with no mesh is modelled on the points that it first shows, and tracked like any other from then on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from perception.appraisal import evidence, position_error, take
from perception.backends import Detection
from perception.beliefs import Belief
from perception.boxes import box_around
from perception.looks import Look
from perception.meshes import Mesh
from perception.models import Link, Model
from perception.poses import UP, Array, Pose, invert, make_pose, turn

_NEAR = 0.15  # to its starting place
_VOXEL = 0.004
_FEWEST = 60  # points
_ON_TABLE = 0.02  # the lowest part of an object is lost in the table's noise
_CORNERS = np.exp(2j * np.pi * np.arange(3) / 3)


def model_on_points(look: Look, belief: Belief, detections: Sequence[Detection]) -> Belief | None:
    """Of the unexplained points nearest to where it should be. Their frame is upright, with x along their length."""
    lumps = [points for each in detections if len(points := look.unexplained(each.points)) >= _FEWEST]
    gaps = [np.linalg.norm((look.points[points].mean(axis=0) - belief.pose[:3, 3])[:2]) for points in lumps]
    if min(gaps, default=np.inf) > _NEAR:
        return None
    nearest = look.points[lumps[int(np.argmin(gaps))]]
    low, high = nearest.min(axis=0), nearest.max(axis=0)
    same = [points for points in lumps if (abs(look.points[points].mean(axis=0) * 2 - low - high) < high - low).all()]
    mesh = _surfels(look, np.concatenate(same))  # a detector may give one lump for each camera
    cloud = mesh.triangles.mean(axis=1)
    if cloud[:, 2].min() < look.table_height + _ON_TABLE:
        cloud = np.vstack([cloud, [*cloud[:, :2].mean(axis=0), look.table_height]])
    pose, shape = _frame(cloud)
    found = replace(belief, pose=pose, model=Model(belief.model.kind, Link(mesh.moved(invert(pose)), shape)))
    found = replace(found, confidence=float(evidence(look, found).confidence[0]), error=position_error(look, found))
    take(look, found)
    return found


def _surfels(look: Look, points: np.ndarray) -> Mesh:
    """A small triangle for each voxel, facing the cameras that saw it."""
    import open3d

    vectors = open3d.utility.Vector3dVector
    cloud = open3d.geometry.PointCloud(vectors(look.points[points]))
    cloud.normals, cloud.colors = vectors(look.seen[points, 3:6]), vectors(look.colours()[points])
    cloud, _ = cloud.voxel_down_sample(_VOXEL).remove_radius_outlier(6, 2 * _VOXEL)
    cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(20))  # keeps the side that they point to
    centres, normals, colours = (np.asarray(each)[:, None] for each in (cloud.points, cloud.normals, cloud.colors))
    across = np.cross(normals, np.eye(3)[abs(normals).argmin(axis=-1)])
    across /= np.linalg.norm(across, axis=-1, keepdims=True)
    offsets = _CORNERS.real[:, None] * across + _CORNERS.imag[:, None] * np.cross(normals, across)
    return Mesh(centres + 0.7 * _VOXEL * offsets, colours.repeat(3, axis=1))


def _frame(points: Array) -> tuple[Pose, Array]:
    """The upright box with the smallest footprint: its pose, and its shape there."""
    rotations = turn(np.radians(np.arange(180))[:, None] * UP)
    extents = np.ptp(points @ rotations, axis=1)
    rotation = rotations[np.where(extents[:, 0] >= extents[:, 1], extents.prod(axis=1), np.inf).argmin()]
    box = box_around(points @ rotation)
    pose, box[0, :3] = make_pose(rotation @ box[0, :3], rotation), 0
    return pose, box
