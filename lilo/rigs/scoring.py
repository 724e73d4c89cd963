"""The scores of an episode on a robot file's robot: from the truth if it is simulated, and else from its operator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lilo.board import ask_whether
from lilo.episodes.scoring import Judge, Scorer
from lilo.episodes.world import world_for
from lilo.records import Fault, Trial
from lilo.rigs.rig import Rig
from orchestrator.events import Event, Replanned, SkillFailed, SkillPassed, SkillSkipped, Stage, StageStarted
from perception.poses import Array, distance_between
from robots.clock import wait

_SLIP_SECONDS, _REST_SECONDS = 0.5, 1.0


class Referee:
    """It must hear the events and the ticks. On a simulated robot it also injects `--disturb drop`."""

    def __init__(self, trial: Trial, rig: Rig) -> None:
        self._trial, self._rig, self._faults = trial, rig, list[Fault]()
        self._approach_errors: list[float] = []
        self._judge = self._truth = None
        if rig.rehearsal and not rig.setup.attended:
            self._judge = Judge(*world_for(trial.task), trial.task, trial.options.kinds)
            self._truth = Scorer(rig.rehearsal.world, self._judge, trial.skills)
        self._tally = self._truth or _Verifiers()
        carrying = [position for position, skill in enumerate(trial.skills) if skill.carried and trial.options.disturb]
        self._dropping = np.random.default_rng([trial.seed, 2]).choice(carrying) if carrying else None
        self._carrying = False

    def on_event(self, event: Event) -> None:
        self._tally.on_event(event)
        robot = self._rig.robot
        self._carrying = isinstance(event, StageStarted) and (event.position, event.stage) == (
            self._dropping,
            Stage.REACHING,
        )
        if isinstance(event, StageStarted) and event.stage is Stage.INTERACTING:
            self._approach_errors.append(float(distance_between(robot.gripper().pose, robot.goal)))

    def on_tick(self, command: Array) -> None:
        if self._truth:
            self._truth.on_step(command)
        if self._carrying and not self._faults and self._rig.rehearsal and self._dropping is not None:
            self._rig.rehearsal.world.slip(_SLIP_SECONDS)
            self._faults.append(Fault("drop", int(self._dropping), self._trial.skills[self._dropping].subject))

    def goal_holds(self) -> bool:
        """For when the plan is done and the gripper is open."""
        if self._judge:
            wait(self._rig.robot.guard.clock, _REST_SECONDS)
            return self._judge.goal_holds()
        return ask_whether(f"Is it done: {', '.join(self._trial.task.goal)}?")

    def scores(self, strict: bool) -> dict[str, Any]:
        tally, skills = self._tally, self._trial.skills
        progress = tally.passed / len(skills) if skills else 1.0
        scores = {
            "success": progress == 1,
            "progress": progress,
            "strict_success": strict,
            "first_attempt_success": progress == 1 and not tally.failures,
            "failures": tally.failures,
            "replans": tally.replans,
            "faults": self._faults,
            "approach_errors": self._approach_errors,
        }
        truth = self._truth
        return scores | ({"reaches": truth.reaches, "touching_reaches": truth.touching_reaches} if truth else {})


class _Verifiers:
    """Counts as `Scorer` does, but takes the robot's own word for each skill."""

    def __init__(self) -> None:
        self.passed, self.failures, self.replans = 0, list[SkillFailed](), list[Sequence[str]]()

    def on_event(self, event: Event) -> None:
        match event:
            case SkillFailed():
                self.failures.append(event)
            case SkillPassed(position) | SkillSkipped(position) if not self.replans:
                self.passed += position == self.passed
            case Replanned(skills):
                self.replans.append(list(map(str, skills)))
