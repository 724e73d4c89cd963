"""LIBERO's scene, stepped on a lean path: the same model, physics and actions, without the work nobody reads."""

import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from perception.algebra import jacobian
from perception.poses import UP, Array, Pose, make_pose, turn
from robots.interface import ACTION_SCALE, OPEN, Arm, GripperState, SetupError, Unstable
from robots.libero import stock
from robots.libero.control import JOINTS, drive, mark_contacts
from robots.libero.detail import LIGHT, thinned
from robots.libero.panda import GRIPPER_SITE, describe_arm
from robots.watching import Watched

SUBSTEPS = 25
SETTLE_STEPS = 20
REST = np.array([0, 0, 0, 0, 0, 0, OPEN])
_PLACEMENT_TRIES = 20
_DIVERGED = slice(int(mujoco.mjtWarning.mjWARN_BADQPOS), int(mujoco.mjtWarning.mjWARN_BADQACC) + 1)


class Simulator(Watched):
    """A Panda in the scene that a BDDL text describes. Implements `Robot`."""

    def __init__(self, bddl: str) -> None:
        self.env = stock.make_env(bddl, compile_model=_compile).env
        self.env.hard_reset = False
        self.model, self.data = self.env.sim.model._model, self.env.sim.data._data
        self.model.opt.disableflags = int(mujoco.mjtDisableBit.mjDSBL_SENSOR)  # nothing reads the wrist's force sensor
        self.model.vis.global_.bvactive = 0  # or each substep clears a debug flag per mesh triangle
        self.roots: dict[str, int] = dict(self.env.obj_body_id)  # each object's and fixture's root body
        self.geom_roots = self.model.body_rootid[self.model.geom_bodyid]
        self.robot_root = int(self.model.body_rootid[self.model.site(GRIPPER_SITE).bodyid[0]])
        self.solid = (self.model.geom_contype | self.model.geom_conaffinity) != 0
        self.touched = np.zeros((self.model.nbody,) * 2, bool)  # root bodies that have met since it was cleared
        site = self.data.site(GRIPPER_SITE)
        self._position, self._rotation = site.xpos, site.xmat.reshape(3, 3)
        self._home = np.array(self.env.robots[0].init_qpos, float)
        self._goal, self._fingers = np.eye(4), np.zeros(2)

    @cached_property
    def arm(self) -> Arm:
        return describe_arm(self.model, self._home)

    def reset(self, seed: int, state: Array | None = None) -> None:
        """Lay the scene out with LIBERO's samplers, then load a stored `state`. Nothing earlier has any effect."""
        from robosuite.utils.errors import RandomizationError

        outer_state = np.random.get_state()  # the samplers draw from NumPy's global generator
        np.random.seed(seed)
        flags = self.model.opt.disableflags
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        try:
            for _ in range(_PLACEMENT_TRIES):
                # LIBERO places fixtures by editing the model, and its samplers read what the last reset left there.
                for name in self.env.fixtures_dict:
                    self.model.body_pos[self.roots[name]], self.model.body_quat[self.roots[name]] = 0, (1, 0, 0, 0)
                mujoco.mj_resetData(self.model, self.data)
                try:
                    self.env._reset_internal()
                    break
                except RandomizationError:
                    continue
            else:
                raise SetupError("LIBERO cannot place all the objects. Move their starting areas further apart.")
        finally:
            np.random.set_state(outer_state)
            self.model.opt.disableflags = flags
        if state is not None:
            self.data.qpos[:], self.data.qvel[:] = np.split(state[1:], [self.model.nq])
        mujoco.mj_step1(self.model, self.data)
        self._goal, self._fingers = make_pose(self._position, self._rotation), np.zeros(2)

    def arrange(self, layout: Mapping[str, tuple[float, float, float]]) -> None:
        """Move bodies to (x, y) and turn them by a yaw. For setting up training scenes; never for a scored episode."""
        for name, (x, y, yaw) in layout.items():
            body = self.model.body(self.roots[name])
            if body.jntnum[0]:
                position, quaternion = np.split(self.data.joint(body.jntadr[0]).qpos, [3])
            else:
                position, quaternion = body.pos, body.quat
            position[:2] = x, y
            rotation = turn(UP * yaw) @ self.data.xmat[body.id].reshape(3, 3)
            mujoco.mju_mat2Quat(quaternion, rotation.ravel())
        mujoco.mj_step1(self.model, self.data)

    def put(self, name: str, pose: Pose) -> None:
        """Set an object down at rest. For injecting a fault that the episode records; never for the robot's benefit."""
        joint = self.data.joint(self.model.body_jntadr[self.roots[name]])
        joint.qpos[:3], joint.qvel[:] = pose[:3, 3], 0
        mujoco.mju_mat2Quat(joint.qpos[3:], pose[:3, :3].ravel())
        mujoco.mj_step1(self.model, self.data)

    def checkpoint(self) -> Callable[[], None]:
        """A function that brings back this moment. For recording several takes; never for a scored episode."""
        kind = mujoco.mjtState.mjSTATE_INTEGRATION
        state = np.empty(mujoco.mj_stateSize(self.model, kind))
        mujoco.mj_getState(self.model, self.data, state, kind)
        controller = copy.deepcopy((self._goal, self._fingers))

        def restore() -> None:
            mujoco.mj_setState(self.model, self.data, state, kind)
            mujoco.mj_step1(self.model, self.data)
            self._goal, self._fingers = copy.deepcopy(controller)

        return restore

    def settle(self) -> None:
        for _ in range(SETTLE_STEPS):
            self.step(REST)

    def rest(self) -> None:
        """Hold the gripper open until nothing moves, or for three seconds."""
        for _ in range(3 * SETTLE_STEPS):
            self.step(REST)
            if self._fingers[0] == 1 and abs(self.data.qvel[JOINTS:]).max() < 0.01:
                return

    def step(self, action: Array) -> None:
        from robosuite.utils.transform_utils import axisangle2quat, quat2mat

        offset = np.clip(action[:6], -1, 1) * ACTION_SCALE
        self._goal[:3, 3] = self._position + offset[:3]
        if offset[3:].any():  # robosuite keeps its last goal otherwise, and rounds this rotation to float32
            self._goal[:3, :3] = quat2mat(axisangle2quat(offset[3:])) @ self._rotation
        model, data = self.model, self.data
        command = self._goal, float(action[6]), self._fingers, self._home
        kinematics = self._position, self._rotation, data.xanchor, data.xaxis
        dynamics = data.qM, data.qpos, data.qvel, data.qfrc_bias
        arguments = (*command, *kinematics, *dynamics, model.actuator_ctrlrange, data.ctrl)
        try:
            for _ in range(SUBSTEPS):  # the first half of a substep comes last, so that poses and contacts are current
                drive(*arguments)
                mujoco.mj_step2(model, data)
                mujoco.mj_step1(model, data)
                mark_contacts(data.contact.geom, self.geom_roots, self.touched)
        finally:  # MuJoCo answers divergence by resetting everything, to a posture that the controller cannot solve
            if data.warning.number[_DIVERGED].any():
                raise Unstable("The physics diverged. Look for a fixture that is sunk into the arena or into another.")
        self._announce(action)

    def now(self) -> float:
        return float(self.data.time)

    def joints(self) -> Array:
        return self.data.qpos[:JOINTS].copy()

    def gripper(self) -> GripperState:
        velocity = jacobian(self._position, self.data.xanchor[:JOINTS], self.data.xaxis) @ self.data.qvel[:JOINTS]
        left, right = self.data.qpos[JOINTS : JOINTS + 2]
        commanded = (self._fingers[0] + 1) / 2 * self.arm.hand.max_opening
        return GripperState(make_pose(self._position, self._rotation), velocity, left - right, commanded)

    def pose(self, name: str) -> Pose:
        body = self.roots[name]
        return make_pose(self.data.xpos[body], self.data.xmat[body].reshape(3, 3))

    def in_contact(self, one: str, other: str) -> bool:
        pairs = np.sort(self.geom_roots[self.data.contact.geom], axis=1)
        return bool((pairs == sorted((self.roots[one], self.roots[other]))).all(axis=1).any())

    def state(self) -> Array:
        """Time, positions and velocities: LIBERO's flattened state."""
        return np.concatenate([[self.data.time], self.data.qpos, self.data.qvel])

    def show(self, state: Array) -> None:
        """Pose the scene as in a recorded state, to draw it."""
        self.data.qpos[:] = state[1 : 1 + self.model.nq]
        mujoco.mj_step1(self.model, self.data)

    def xml(self) -> str:
        """LIBERO's own model, with its fixtures where the last reset put them."""
        tree = ElementTree.fromstring(self.env.model.get_xml())
        fixtures = {fixture.root_body for fixture in self.env.fixtures}
        for element in tree.iter("body"):
            if element.get("name") in fixtures:
                body = self.model.body(element.get("name"))
                element.set("pos", " ".join(map(repr, body.pos.tolist())))
                element.set("quat", " ".join(map(repr, body.quat.tolist())))
        return ElementTree.tostring(tree, encoding="unicode")


def _compile(xml: str) -> Any:
    model = mujoco.MjModel.from_xml_string(thinned(xml, LIGHT))
    model.opt.disableflags = int(mujoco.mjtDisableBit.mjDSBL_CONTACT)  # until placed, all objects overlap
    return model
