"""Perception with the simulator's true poses and masks, as in the LiLo-VLA paper."""

from collections.abc import Collection

import mujoco
import numpy as np

from perception.boxes import make_boxes
from perception.clouds import fuse
from perception.poses import Array, make_pose, upright
from perception.scene import Body, Image, Joint, Region, Scene
from robots.libero.cameras import Cameras, look_at
from robots.libero.simulator import Simulator

# The depth rig and the workspace, from the robot's base. Each camera is a distance, an azimuth and an elevation.
_RIG_TARGET = np.array([0.48, 0.0, 0.05])
_RIG = ((1.55, 180, -80), (1.5, 115, -38), (1.5, 245, -38))
_DEPTH_SIZE = 144
_WORKSPACE = np.array([[-0.2, -0.75, -0.1], [1.05, 0.75, 0.9]])
_JOINT_STATES = ("open", "close", "turnon", "turnoff")
_LEVEL = 0.99  # a region with an axis this close to vertical does not slope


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
        sites = simulator.env.object_sites_dict.items()
        self._sites = {name: site for name, site in sites if not name.endswith("_start")}
        bounded = simulator.model.geom_rbound > 0
        self._furniture = solid & bounded & ~np.isin(roots, [simulator.robot_root, *simulator.roots.values()])

    def scene(self) -> Scene:
        simulator = self._simulator
        model, data, env = simulator.model, simulator.data, simulator.env
        centres = data.geom_xpos + np.einsum("nij,nj->ni", data.geom_xmat.reshape(-1, 3, 3), model.geom_aabb[:, :3])
        boxes = make_boxes(centres, model.geom_aabb[:, 3:], data.geom_xmat)
        bodies, regions, joints = {}, {}, {}
        for name, geoms in self._geoms.items():
            pose, movable, speed = simulator.pose(name), name in env.objects_dict, 0.0
            if movable:
                linear, angular = data.qvel[model.body_dofadr[simulator.roots[name]] :][:6].reshape(2, 3)
                speed = float(np.sqrt(linear @ linear) + np.sqrt(angular @ angular) * model.geom_rbound[geoms].max())
            bodies[name] = Body(pose, boxes[geoms], speed, movable)
        for name, site in self._sites.items():
            now = data.site(name)
            axes = now.xmat.reshape(3, 3)
            frame = make_pose(now.xpos, axes)
            frame = upright(frame) if abs(axes[2]).max() > _LEVEL or site.parent_name in env.objects_dict else frame
            half_size = abs(frame[:3, :3].T @ axes) @ model.site(name).size
            regions[name.removeprefix(self._zone_prefix)] = Region(site.parent_name, frame, half_size)
            if site.parent_name in env.fixtures_dict and site.joints:
                joints[name] = self._joint(site.parent_name, site.joints[0])
        for name, fixture in env.fixtures_dict.items():
            if len(fixture.joints) == 1 and any(fixture.object_properties["articulation"].values()):
                joints[name] = self._joint(name, fixture.joints[0])
        return Scene(bodies, regions, joints, boxes[self._furniture])

    def cloud(self, without: str | None) -> Array:
        simulator = self._simulator
        removed = [simulator.robot_root, *([simulator.roots[without]] if without else [])]
        masked = np.isin(simulator.geom_roots, removed)
        views = (self._cameras.depth(camera, _DEPTH_SIZE, masked) for camera in self._rig)
        return fuse(views, *(self._base + _WORKSPACE))

    def wrist_view(self, keep: Collection[str], size: int) -> Image:
        others = [root for name, root in self._simulator.roots.items() if name not in keep]
        return self._cameras.wrist_picture(size, np.isin(self._simulator.geom_roots, others))

    def _joint(self, owner: str, name: str) -> Joint:
        model, data = self._simulator.model, self._simulator.data
        ranges = self._simulator.env.fixtures_dict[owner].object_properties["articulation"]
        spans = {state: span for state in _JOINT_STATES if (span := ranges.get(f"default_{state}_ranges"))}
        lower, upper = sorted(spans, key=spans.__getitem__)  # LIBERO tests only the inner end of each range
        states = {lower: (-np.inf, max(spans[lower])), upper: (min(spans[upper]), np.inf)}
        joint, now = model.joint(name), data.joint(name)
        part = model.body_weldid[model.geom_bodyid[self._geoms[owner]]] == joint.bodyid[0]
        slides = joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        return Joint(owner, bool(slides), now.xanchor.copy(), now.xaxis.copy(), float(now.qpos[0]), states, part)
