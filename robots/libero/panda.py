"""The planning model of the Panda, read off the MuJoCo model that really moves."""

from itertools import pairwise
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from perception.boxes import Boxes, box_around
from perception.poses import Array, Pose, invert, make_pose
from robots.interface import Arm, Hand
from robots.libero.control import JOINTS

GRIPPER_SITE = "gripper0_grip_site"
_LIMIT_MARGIN, _COMFORT_MARGIN = 0.06, 0.3
# The controller falters near two singular postures: the straight elbow (-0.47), where it can jam,
# and the wrist in line with the forearm (3.14).
_ELBOW, _ELBOW_LIMIT, _ELBOW_COMFORT = 3, -1.0, -1.35
_WRIST, _WRIST_COMFORT = 5, 2.7


def describe_arm(model: Any, home: Array) -> Arm:
    data = mujoco.MjData(model)
    data.qpos[: JOINTS + 2] = 0
    mujoco.mj_kinematics(model, data)
    site = data.site(GRIPPER_SITE)
    world_from_gripper = make_pose(site.xpos, site.xmat.reshape(3, 3))
    bodies = [model.body_parentid[model.jnt_bodyid[0]], *model.jnt_bodyid[:JOINTS]]
    frames = [make_pose(data.xpos[body], data.xmat[body].reshape(3, 3)) for body in bodies]

    def vertices(geom: int) -> Array:
        mesh = model.mesh(model.geom_dataid[geom])
        local = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        return local @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]

    def hull(body: int, frame: Pose) -> Array:
        """The triangles (n, 3, 3) of a body's convex hull, in `frame`."""
        meshes = (model.geom_bodyid == body) & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)
        solid = meshes & (model.geom_conaffinity != 0)  # robosuite gives the last link only visual meshes
        points = np.vstack([vertices(int(geom)) for geom in np.flatnonzero(solid if solid.any() else meshes)])
        return (points[ConvexHull(points).simplices] - frame[:3, 3]) @ frame[:3, :3]

    finger_bodies = model.jnt_bodyid[JOINTS : JOINTS + 2]
    wrist, palm, left, right = (
        _slabs(hull(body, world_from_gripper))
        for body in (bodies[-1], model.body_parentid[finger_bodies[0]], *finger_bodies)
    )
    hand = Hand(np.vstack([wrist, palm]), (left, right), 2 * model.jnt_range[JOINTS, 1])
    hulls = {f"link{i}": np.unique(hull(bodies[i], frames[i]).reshape(-1, 3), axis=0) for i in range(JOINTS)}
    limits = model.jnt_range[:JOINTS] + _LIMIT_MARGIN * np.array([1, -1])
    comfort = model.jnt_range[:JOINTS] + _COMFORT_MARGIN * np.array([1, -1])
    limits[_ELBOW, 1], comfort[_ELBOW, 1], comfort[_WRIST, 1] = _ELBOW_LIMIT, _ELBOW_COMFORT, _WRIST_COMFORT
    offsets = np.array([invert(parent) @ child for parent, child in pairwise([*frames, world_from_gripper])])
    data.qpos[:JOINTS], inertia = home, np.empty((model.nv, model.nv))
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_makeM(model, data)
    mujoco.mj_fullM(model, inertia, data.qM)
    return Arm(offsets, hulls, hand, frames[0], home, inertia[:JOINTS, :JOINTS], limits, comfort)


def _slabs(triangles: Array, count: int = 3) -> Boxes:
    """Boxes around slices of a surface along z, which follow its taper."""
    points = np.linspace(triangles, np.roll(triangles, 1, axis=1), 12, endpoint=False).reshape(-1, 3)
    heights = np.linspace(points[:, 2].min(), points[:, 2].max(), count + 1)
    slices = (points[(points[:, 2] > low - 1e-3) & (points[:, 2] < high + 1e-3)] for low, high in pairwise(heights))
    return np.vstack([box_around(points) for points in slices])
