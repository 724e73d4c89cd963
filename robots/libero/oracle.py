"""Perception with the simulator's true poses and masks, as in the LiLo-VLA paper."""

from collections.abc import Collection

import mujoco
import numpy as np

from perception.clouds import fuse
from perception.poses import Array, make_pose
from perception.scene import Body, Image, Joint, Scene, make_region
from robots.libero import parts
from robots.libero.cameras import Cameras, look_at
from robots.libero.simulator import Simulator

# The depth rig, from the robot's base. Each camera is a distance, an azimuth and an elevation.
_RIG_TARGET = np.array([0.48, 0.0, 0.05])
_RIG = ((1.55, 180, -80), (1.5, 115, -38), (1.5, 245, -38))
_DEPTH_SIZE = 144


class Oracle:
    """Implements `Perception`."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._cameras = Cameras(simulator)
        self._base = simulator.arm.world_from_base[:3, 3]
        self._rig = [look_at(self._base + _RIG_TARGET, *placement) for placement in _RIG]
        roots, solid = simulator.geom_roots, simulator.solid
        self._geoms = {name: np.flatnonzero(solid & (roots == root)) for name, root in simulator.roots.items()}
        self._zone_prefix = f"{simulator.env.workspace_name}_"
        self._sites, self._joints = parts.sites(simulator.env), parts.joints(simulator.env)
        self._furniture = parts.furniture(simulator)

    def scene(self) -> Scene:
        simulator = self._simulator
        model, data, env = simulator.model, simulator.data, simulator.env
        boxes = parts.geom_boxes(model, data)
        bodies, regions = {}, {}
        for name, geoms in self._geoms.items():
            pose, movable, speed = simulator.pose(name), name in env.objects_dict, 0.0
            if movable:
                linear, angular = data.qvel[model.body_dofadr[simulator.roots[name]] :][:6].reshape(2, 3)
                speed = float(np.sqrt(linear @ linear) + np.sqrt(angular @ angular) * model.geom_rbound[geoms].max())
            bodies[name] = Body(pose, boxes[geoms], speed, movable)
        for name, site in self._sites.items():
            now = data.site(name)
            pose, movable = make_pose(now.xpos, now.xmat.reshape(3, 3)), site.parent_name in env.objects_dict
            region = make_region(site.parent_name, pose, model.site(name).size, movable)
            regions[name.removeprefix(self._zone_prefix)] = region
        joints = {name: self._joint(*joint) for name, joint in self._joints.items()}
        return Scene(bodies, regions, joints, boxes[self._furniture])

    glance = scene

    def cloud(self, without: str | None) -> Array:
        simulator = self._simulator
        removed = [simulator.robot_root, *([simulator.roots[without]] if without else [])]
        masked = np.isin(simulator.geom_roots, removed)
        views = (self._cameras.depth(camera, _DEPTH_SIZE, masked) for camera in self._rig)
        return fuse(views, *(self._base + parts.WORKSPACE))

    def wrist_view(self, keep: Collection[str], size: int) -> Image:
        others = [root for name, root in self._simulator.roots.items() if name not in keep]
        return self._cameras.wrist_picture(size, np.isin(self._simulator.geom_roots, others))

    def _joint(self, owner: str, name: str) -> Joint:
        model, data = self._simulator.model, self._simulator.data
        states = parts.joint_states(self._simulator.env, owner)
        joint, now = model.joint(name), data.joint(name)
        part = model.body_weldid[model.geom_bodyid[self._geoms[owner]]] == joint.bodyid[0]
        slides = joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        return Joint(owner, bool(slides), now.xanchor.copy(), now.xaxis.copy(), float(now.qpos[0]), states, part)
