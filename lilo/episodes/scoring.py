"""The two scores of an episode, from the simulator's truth. The scorer only watches."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lilo.records import Trial
from lilo.tasks.bddl import LIBERO_PREDICATES, in_libero_terms
from lilo.tasks.task import Task
from orchestrator.events import Event, Replanned, SkillFailed, SkillPassed, SkillSkipped, Stage, StageStarted
from orchestrator.planner import achievers
from perception.poses import Array
from perception.scene import Perception
from robots.libero.simulator import Simulator
from skills.builtin import Kinds
from skills.kinds import Skill

if TYPE_CHECKING:
    from robots.virtual.world import World


class Judge:
    """What holds in the simulator now."""

    def __init__(self, simulator: Simulator, truth: Perception, task: Task, kinds: Kinds) -> None:
        self._simulator, self._truth, self._task, self._kinds = simulator, truth, task, kinds

    def height(self, skill: Skill) -> float:
        return float(self._simulator.pose(skill.subject)[2, 3]) if skill.picks else 0.0

    def published(self, skill: Skill, start_height: float) -> bool:
        """The paper's loosened predicate. A pick is a rise from `start_height`."""
        simulator, env, predicate = self._simulator, self._simulator.env, skill.kind.predicate
        if predicate == "close" and skill.subject in env.object_sites_dict:
            (joint,) = env.object_sites_dict[skill.subject].joints
            return bool(simulator.data.joint(joint).qpos[0] > -0.02)
        if skill.picks:
            return self.height(skill) - start_height >= 0.03
        if predicate == "in":
            site = simulator.data.site(skill.target)
            half_size = abs(site.xmat.reshape(3, 3) @ env.object_sites_dict[skill.target].size)
            offset = simulator.pose(skill.subject)[:3, 3] - site.xpos
            return bool((offset < half_size).all() and (offset > -half_size - [0, 0, 0.05]).all())
        if predicate == "on" and skill.target in simulator.roots:
            offset = simulator.pose(skill.subject)[:3, 3] - simulator.pose(skill.target)[:3, 3]
            near = np.hypot(*offset[:2]) < 0.05 and offset[2] >= -0.01
            return bool(near and simulator.in_contact(skill.subject, skill.target))
        if predicate in LIBERO_PREDICATES:
            return bool(env._eval_predicate(in_libero_terms(skill.effect, self._task)))
        return skill.achieved(self._truth.scene())

    def done_already(self, skill: Skill) -> bool:
        """Whether a move that ends with this skill was right to be skipped."""
        return skill.achieved(self._truth.scene()) or self.published(skill, 0.0)

    def goal_holds(self) -> bool:
        """Stock LIBERO's goal check. A part of the goal that it has no predicate for is left to its skill's test."""
        others = (fact for fact in self._task.goal_facts if fact[0] not in LIBERO_PREDICATES)
        tests = (achievers(fact, self._task.layout, self._kinds)[0].achieved(self._truth.scene()) for fact in others)
        return bool(self._simulator.env._check_success()) and all(tests)

    def strict_success(self) -> bool:
        """Whether the goal holds once the gripper has opened and the scene has come to rest."""
        self._simulator.rest()
        return self.goal_holds()


class Tally:
    """What came of an episode's skills, by the robot's own word for each."""

    def __init__(self) -> None:
        self.passed = 0  # skills passed in order; backtracking never lowers it
        self.failures: list[SkillFailed] = []
        self.replans: list[list[str]] = []  # the protocol's trial ends at the first

    def on_event(self, event: Event) -> None:
        match event:
            case SkillFailed():
                self.failures.append(event)
            case SkillPassed(position) | SkillSkipped(position) if not self.replans and position == self.passed:
                self.passed += self._counts(event)
            case Replanned(skills):
                self.replans.append(list(map(str, skills)))

    def scores(self, trial: Trial, goal_holds: bool) -> dict[str, Any]:
        """Fields of the episode's record. A plan earns only the share of the goal that it would meet."""
        progress, planning = self.passed / len(trial.skills) if trial.skills else 1.0, trial.planning
        if planning and not planning.right:
            progress *= 0 if planning.problem else 1 - len(planning.unmet) / len(trial.task.goal)
            goal_holds = goal_holds and bool(self.replans)
        return {
            "success": progress == 1,
            "progress": progress,
            "strict_success": goal_holds,
            "first_attempt_success": progress == 1 and not self.failures,
            "failures": self.failures,
            "replans": self.replans,
        }

    def _counts(self, event: SkillPassed | SkillSkipped) -> bool:
        return True


class Scorer(Tally):
    """Follows the paper's protocol: the current skill's loosened predicate is tested after each policy step."""

    def __init__(self, simulator: "Simulator | World", judge: Judge, skills: Sequence[Skill]) -> None:
        super().__init__()
        self._simulator, self._judge, self._skills = simulator, judge, skills
        self._current: StageStarted | None = None
        self._start_height = 0.0
        self._reach_steps = 0
        self.steps = self.reaches = self.touching_reaches = 0

    def on_event(self, event: Event) -> None:
        if self._current and self._reach_steps:
            self.reaches += 1
            self.touching_reaches += self._touched_something(self._current.skill)
        self._current, self._reach_steps = None, 0
        super().on_event(event)
        if isinstance(event, StageStarted):
            self._current = event
            self._simulator.touched[:] = False
            if event.stage is Stage.INTERACTING:
                self._start_height = self._judge.height(event.skill)

    def on_step(self, action: Array) -> None:
        self.steps += 1
        if (current := self._current) is None:
            return
        if current.stage is Stage.REACHING:
            self._reach_steps += 1
        elif not self.replans and current.position == self.passed and current.skill is self._skills[self.passed]:
            self.passed += self._judge.published(current.skill, self._start_height)

    def scores(self, trial: Trial, goal_holds: bool) -> dict[str, Any]:
        return super().scores(trial, goal_holds) | {"reaches": self.reaches, "touching_reaches": self.touching_reaches}

    def _counts(self, event: SkillPassed | SkillSkipped) -> bool:
        end = event.position + self._skills[event.position].picks
        return isinstance(event, SkillSkipped) and self._judge.done_already(self._skills[end])

    def _touched_something(self, skill: Skill) -> bool:
        """Whether the robot, or what it carries, met anything else at any physics substep of the reach."""
        simulator = self._simulator
        moving = [simulator.robot_root, *([simulator.roots[skill.carried]] if skill.carried else [])]
        return bool(np.delete(simulator.touched[moving], moving, axis=1).any())
