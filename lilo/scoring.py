"""The two scores of an episode, from the simulator's truth. The scorer only watches."""

from collections.abc import Sequence

import numpy as np

from lilo.task import effect
from orchestrator.events import Event, SkillFailed, SkillSkipped, Stage, StageStarted
from perception.poses import Array
from robots.libero.simulator import Simulator
from skills.kinds import Kind, Skill


class Scorer:
    """Follows the paper's protocol: the current skill's loosened predicate is tested after each policy step."""

    def __init__(self, simulator: Simulator, skills: Sequence[Skill]) -> None:
        self._simulator, self._skills = simulator, skills
        self._current = StageStarted(0, Stage.REACHING)
        self._start_height = 0.0
        self._reach_steps = 0
        self.passed = 0  # skills passed in order; backtracking never lowers it
        self.failures: list[SkillFailed] = []
        self.reaches = self.touching_reaches = 0

    def on_event(self, event: Event) -> None:
        if isinstance(event, SkillFailed):
            self.failures.append(event)
        if isinstance(event, SkillSkipped):  # the verifiers are stricter than the published predicates
            self.passed += event.position == self.passed
        if self._reach_steps:
            self.reaches += 1
            self.touching_reaches += self._touched_something()
            self._reach_steps = 0
        if isinstance(event, StageStarted):
            self._current, skill = event, self._skills[event.position]
            self._simulator.touched[:] = False
            if skill.kind is Kind.PICK and event.stage is Stage.INTERACTING:
                self._start_height = self._simulator.pose(skill.subject)[2, 3]

    def on_step(self, action: Array) -> None:
        if self._current.stage is Stage.REACHING:
            self._reach_steps += 1
        elif self._current.position == self.passed:
            self.passed += self._published(self._skills[self.passed])

    def _touched_something(self) -> bool:
        """Whether the robot, or what it carries, met anything else at any physics substep of the reach."""
        simulator, carried = self._simulator, self._skills[self._current.position].carried
        moving = [simulator.robot_root, *([simulator.roots[carried]] if carried else [])]
        return bool(np.delete(simulator.touched[moving], moving, axis=1).any())

    def _published(self, skill: Skill) -> bool:
        simulator, env = self._simulator, self._simulator.env
        if skill.kind is Kind.CLOSE:
            (joint,) = env.object_sites_dict[skill.subject].joints
            return bool(simulator.data.joint(joint).qpos[0] > -0.02)
        position = simulator.pose(skill.subject)[:3, 3]
        if skill.kind is Kind.PICK:
            return bool(position[2] - self._start_height >= 0.03)
        if skill.kind is Kind.PLACE_IN:
            site = simulator.data.site(skill.target)
            half_size = abs(site.xmat.reshape(3, 3) @ env.object_sites_dict[skill.target].size)
            offset = position - site.xpos
            return bool((offset < half_size).all() and (offset > -half_size - [0, 0, 0.05]).all())
        if skill.target in simulator.roots:
            offset = position - simulator.pose(skill.target)[:3, 3]
            near = np.hypot(*offset[:2]) < 0.05 and offset[2] >= -0.01
            return bool(near and env.check_contact(env.get_object(skill.subject), env.get_object(skill.target)))
        return bool(env._eval_predicate(effect(skill)))


def strict_success(simulator: Simulator) -> bool:
    """Open the gripper, let the scene come to rest, and ask stock LIBERO's goal check."""
    simulator.rest()
    return bool(simulator.env._check_success())
