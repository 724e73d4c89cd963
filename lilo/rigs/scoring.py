"""The scores of an episode on a robot file's robot: from the truth if it is simulated, and else from its operator."""

from typing import Any

import numpy as np

from lilo.board import ask_whether
from lilo.episodes.scoring import Judge, Scorer, Tally
from lilo.episodes.world import world_for
from lilo.records import Fault, Trial
from lilo.rigs.rig import Rig
from orchestrator.events import Event, Stage, StageStarted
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
        self._tally = self._truth or Tally()
        carrying = [position for position, skill in enumerate(trial.skills) if skill.carried and trial.options.disturb]
        self._dropping = np.random.default_rng([trial.seed, 2]).choice(carrying) if carrying else None
        self._carrying = False

    def on_event(self, event: Event) -> None:
        self._tally.on_event(event)
        robot = self._rig.robot
        self._carrying = False
        match event:
            case StageStarted(position, Stage.REACHING):
                self._carrying = position == self._dropping
            case StageStarted(stage=Stage.INTERACTING):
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
        scores = self._tally.scores(self._trial, strict)
        return scores | {"faults": self._faults, "approach_errors": self._approach_errors}
