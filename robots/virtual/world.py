"""The physics of a virtual robot. Its motors are all that the robot can act through."""

from collections.abc import Mapping

import mujoco
import numpy as np

from perception.poses import Array, Pose, make_pose
from robots.interface import Arm, Unstable
from robots.libero.control import mark_contacts
from robots.libero.detail import Detail, thinned
from robots.libero.parts import whole_table
from robots.libero.simulator import Simulator
from robots.virtual.model import BASE, FINGERS, GRIPPER, Placement, Print, build

_DETAIL = Detail(cells=20)


class World:
    """With `scene`, it has that simulator's furniture and objects in place of a bare table."""

    def __init__(
        self,
        arm: Arm,
        cameras: Mapping[str, tuple[Placement, float]],
        scene: Simulator | None = None,
        shown: Print | None = None,
    ) -> None:
        self.arm, self._scene = arm, scene
        xml = thinned(scene.xml(), _DETAIL, whole_table(scene)) if scene else None
        self.model = model = build(arm, xml, cameras, shown)
        self.data = mujoco.MjData(model)
        model.vis.global_.bvactive = 0
        self.roots = (
            {name: model.body(scene.model.body(scene.roots[name]).name).id for name in scene.roots} if scene else {}
        )
        self.robot_root, self.geom_roots = model.body(BASE).id, model.body_rootid[model.geom_bodyid]
        self.solid = (model.geom_contype | model.geom_conaffinity) != 0
        self.touched = np.zeros((model.nbody,) * 2, bool)  # root bodies that have met since it was cleared
        self._first = int(model.joint("joint0").qposadr[0])  # the objects' positions come before the arm's
        self._count, self._servo = len(arm.home), (model.actuator_gainprm.copy(), model.actuator_biasprm.copy())
        self.reset(arm.home, 0)

    def reset(self, joints: Array, opening: float) -> None:
        """Start a trial, with the objects where the scene's simulator has them."""
        model, data = self.model, self.data
        mujoco.mj_resetData(model, data)
        if scene := self._scene:
            data.qpos[: self._first] = scene.data.qpos[scene.model.nq - self._first :]
            scene.data.qpos[0] = scene.model.jnt_range[0, 1]  # its Panda, which takes no part, faces away
            for name in scene.env.fixtures_dict:
                ours, theirs = model.body(self.roots[name]), scene.model.body(scene.roots[name])
                ours.pos, ours.quat = theirs.pos, theirs.quat
        data.qpos[self._first :] = data.ctrl[:] = [*joints, opening / 2, opening / 2]
        self._grip, self._slipping_until = (opening, 0.0, 0.0), 0.0
        self.power(True)
        mujoco.mj_forward(model, data)

    def joints(self) -> Array:
        return self.data.qpos[self._first :][: self._count].copy()

    def opening(self) -> float:
        return float(sum(self.data.joint(name).qpos[0] for name in FINGERS))

    def gripper_pose(self) -> Pose:
        return self._pose(self.model.body(GRIPPER).id)

    def pose(self, name: str) -> Pose:
        return self._pose(self.roots[name])

    def power(self, on: bool) -> None:
        """Without power, the arm falls."""
        for parameters, usual in zip(
            (self.model.actuator_gainprm, self.model.actuator_biasprm), self._servo, strict=True
        ):
            parameters[: self._count] = usual[: self._count] * on
        self.model.body_gravcomp[self.model.body_rootid == self.robot_root] = on

    def aim(self, joints: Array) -> None:
        self.data.ctrl[: self._count] = joints

    def grip(self, opening: float, force: float, speed: float) -> None:
        self._grip = opening, force, speed

    def slip(self, seconds: float) -> None:
        """Make the fingers open against their command. For injecting a fault that the episode records."""
        self._slipping_until = self.data.time + seconds

    def advance(self, steps: int) -> None:
        model, data, (opening, force, speed) = self.model, self.data, self._grip
        goal = (self.arm.hand.max_opening if data.time < self._slipping_until else opening) / 2
        fingers, reach = data.ctrl[self._count :], speed / 2 * steps * model.opt.timestep
        fingers += (goal - fingers).clip(-reach, reach)
        model.actuator_forcerange[self._count :] = -force, force
        mujoco.mj_step(model, data, steps)
        if data.warning[mujoco.mjtWarning.mjWARN_BADQACC].number:
            raise Unstable("The physics diverged. Look for an object that starts inside the robot.")
        mark_contacts(data.contact.geom, self.geom_roots, self.touched)

    def refresh(self) -> None:
        """Bring the poses up to date, here and in the scene's simulator, whose predicates score the trial."""
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
        if scene := self._scene:
            scene.data.qpos[scene.model.nq - self._first :] = self.data.qpos[: self._first]
            free = self.model.nv - self.model.nu
            scene.data.qvel[scene.model.nv - free :] = self.data.qvel[:free]
            mujoco.mj_step1(scene.model, scene.data)

    def _pose(self, body: int) -> Pose:
        return make_pose(self.data.xpos[body], self.data.xmat[body].reshape(3, 3))
