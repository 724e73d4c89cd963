"""Recording the teacher as it does a skill: a clean demonstration, or a disturbed take."""

from dataclasses import replace

import numpy as np

from lilo.policies.loading import state_row
from perception.poses import invert
from perception.scene import Perception
from robots.libero.cameras import WRIST
from robots.libero.simulator import Simulator
from skills.failures import AttemptFailed, Cause
from skills.interaction import MAX_STEPS, to_world
from skills.kinds import Skill
from skills.policy import CHUNK, Observation
from skills.situation import Situation
from skills.teacher.expert import Teacher
from skills.ways import Way
from stella.annotation import structure
from stella.demonstration import Demonstration, Take
from stella.pictures import film, mujoco_projection
from stella.segments import name_segments

IMAGE_SIZE = 64
_DISTURBANCE_RATE = 0.06  # per step


class Recorder:
    """Of one of the teacher's ways to do a skill. `start` is the situation at its approach pose."""

    def __init__(self, simulator: Simulator, perception: Perception, skill: Skill, way: Way, start: Situation) -> None:
        self._simulator, self._perception, self._teacher = simulator, perception, Teacher()
        self._skill, self._way, self._start, self._visible = skill, way, start, skill.bodies(start.scene)

    def demonstration(self) -> Demonstration:
        skill, way, start = self._skill, self._way, self._start
        script, rows, images = way.demonstration, [], []
        keyframes: list[int] = []
        for step in range(MAX_STEPS):
            observation = self._observe(step)
            action = self._teacher.act(observation)
            if self._teacher.reached > len(keyframes):
                keyframes.append(step)
                images.append(self._perception.wrist_view(self._visible, IMAGE_SIZE))
            rows.append((state_row(observation.gripper), script.grips[len(keyframes) - 1], self._camera()))
            if len(keyframes) == len(script.grips):
                break
            self._simulator.step(to_world(action, way.reference)[0])
        else:
            raise AttemptFailed(Cause.NOT_VERIFIED)
        states, grips, cameras = map(np.array, zip(*rows, strict=True))
        segments = name_segments(states, grips, keyframes)
        demonstration = structure(skill.instruction, states, grips, cameras, segments, images)
        foot, moved = start.foot(skill.carried).tolist(), None
        if body := start.scene.bodies.get(skill.subject):
            moved = (invert(way.reference) @ [body.pose, self._simulator.pose(skill.subject)])[:, :3].astype(np.float32)
        return replace(demonstration, foot=foot, moved=moved)

    def take(self, demonstration: Demonstration, rng: np.random.Generator) -> Take:
        """The teacher, now and then pushed off its course, so that the data shows how to get back."""
        rows, lingering, pushing = [], 0, 0
        for step in range(MAX_STEPS):
            observation = self._observe(step)
            action = self._teacher.act(observation)
            if not pushing and rng.random() < _DISTURBANCE_RATE:
                pushing = int(rng.integers(1, 3))
                push = rng.normal(0, [0.4, 0.4, 0.3, 0.1, 0.1, 0.15])
            if pushing:
                action[0, :6] = (action[0, :6] + push).clip(-1, 1)
            image = self._perception.wrist_view(self._visible, IMAGE_SIZE)
            state, subtask = state_row(observation.gripper), min(self._teacher.reached, len(demonstration.subgoals)) - 1
            rows.append(([image], state, action[0].astype(np.float32), not pushing, self._camera(), subtask))
            self._simulator.step(to_world(action, self._way.reference)[0])
            pushing = max(0, pushing - 1)
            lingering += self._teacher.reached == len(self._way.keyframes)
            if lingering == CHUNK // 2:
                break
        views, states, actions, expert, cameras, subtasks = map(np.array, zip(*rows, strict=True))
        labels = demonstration.subgoals, subtasks
        return Take(self._skill.instruction, ["wrist"], *film(views), states, actions, expert, cameras, *labels)

    def _observe(self, step: int) -> Observation:
        gripper = self._simulator.gripper().relative_to(self._way.reference)
        return Observation(None, gripper, self._skill.instruction, self._way.demonstration, step)

    def _camera(self) -> np.ndarray:
        """The wrist view's projection of points in the reference frame."""
        now, lens = self._simulator.data.camera(WRIST), self._simulator.model.camera(WRIST)
        projection = mujoco_projection(now.xpos, now.xmat.reshape(3, 3), lens.fovy[0])
        return (projection @ self._way.reference).astype(np.float32)
