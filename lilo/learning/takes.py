"""Turning what a guided robot does into a take that `lilo annotate`, `lilo teach --from` and `lilo train` read."""

from itertools import pairwise
from typing import Literal

import numpy as np

from lilo.errors import InputError
from lilo.policies.loading import state_row
from lilo.rigs.rig import Rig
from lilo.rigs.stages import scene_view
from perception.scene import Perception
from robots.drivers import RATE
from robots.hardware import COVERED, STEP, as_on_panda
from robots.interface import ACTION_SCALE
from skills.kinds import Skill
from skills.servo import pose_error
from stella.demonstration import Take
from stella.pictures import film, resize
from stella.states import COMMANDED_OPENING, OPENING, grips_of


class Taker:
    """It looks at the scene once, when it is made. `pose` actions are LIBERO's; `joint` ones are angles and a width."""

    def __init__(
        self, rig: Rig, perception: Perception, skill: Skill, actions: Literal["pose", "joint"], size: int
    ) -> None:
        self._rig, self._perception, self._skill, self._size = rig, perception, skill, size
        self._by_joints, scene = actions == "joint", perception.scene()
        self._reference, self._visible = skill.reference(scene), skill.bodies(scene)
        self._times: list[float] = []
        self._rows: list[tuple[np.ndarray, np.ndarray, list[np.ndarray]]] = []

    @property
    def seconds(self) -> float:
        return self._times[-1] - self._times[0] if self._times else 0

    def note(self) -> None:
        robot, size = self._rig.robot, self._size
        self._times.append(robot.now())
        state, joints = state_row(robot.gripper().relative_to(self._reference)), robot.joints()
        scene = [resize(scene_view(self._rig), (size, size))] if self._by_joints else []
        self._rows.append((state, joints, [*scene, self._perception.wrist_view(self._visible, size)]))

    def take(self) -> Take:
        """At an even rate, whatever that of the notes was."""
        rate, widest = RATE if self._by_joints else round(1 / STEP), self._rig.robot.arm.hand.max_opening
        if self.seconds < 0.5:
            raise InputError("Less than half a second was recorded. Press Enter only when the skill is done.")
        times = self._times[0] + np.arange(0, self.seconds, 1 / rate)
        states, joints, views = map(np.array, zip(*self._rows, strict=True))
        nearest = np.interp(times, self._times, range(len(states))).round().astype(int)
        states, views = states[nearest], views[nearest]
        joints = np.column_stack([np.interp(times, self._times, angles) for angles in joints.T])
        # A guided gripper has no command, so its grips are read off its fingers, which start shut if they carry.
        fingers = states.copy()
        fingers[:, COMMANDED_OPENING] = states[:, OPENING] - states[0, OPENING] * bool(self._skill.carried)
        grips = grips_of(fingers)
        if not (self._by_joints and self._rig.setup.leader):
            states[:, COMMANDED_OPENING] = widest * (grips < 0)
        if self._by_joints:
            actions = np.column_stack([joints, states[:, COMMANDED_OPENING]])[1:]
            states, names = np.hstack([states, joints]), ["scene", "wrist"]
        else:
            limits = self._rig.robot.guard.limits
            poses = np.linalg.inv(self._reference) @ [limits.pose(each) for each in joints]
            motions = np.array([pose_error(*pair) for pair in pairwise(poses)])
            actions, names = np.column_stack([(motions / COVERED / ACTION_SCALE).clip(-1, 1), grips[1:]]), ["wrist"]
            states[:, [OPENING, COMMANDED_OPENING]] = as_on_panda(states[:, [OPENING, COMMANDED_OPENING]], widest)
        arrays = states[:-1].astype(np.float32), actions.astype(np.float32)
        return Take(self._skill.instruction, names, *film(views[:-1]), *arrays, fps=rate)
