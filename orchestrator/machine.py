"""The state machine that runs a sequence of skills, with bounded recovery."""

from collections.abc import Callable, Sequence
from typing import Protocol

from transitions import Machine

from orchestrator.events import Backtracked, Event, Listener, SkillFailed, SkillPassed, Stage, StageStarted
from skills.failures import AttemptFailed, Cause
from skills.kinds import Kind, Skill

BUDGET = 10  # K: the failures that end an episode, at any one position

_TRANSITIONS = [
    {"trigger": "proceed", "source": "reaching", "dest": "interacting"},
    {"trigger": "proceed", "source": "interacting", "dest": "verifying"},
    {"trigger": "proceed", "source": "verifying", "dest": "done", "conditions": "_at_last_skill", "before": "_advance"},
    {"trigger": "proceed", "source": "verifying", "dest": "reaching", "before": "_advance"},
    {"trigger": "recover", "source": "*", "dest": "gave_up", "conditions": "_budget_spent"},
    {"trigger": "recover", "source": "*", "dest": "reaching", "conditions": "_grasp_lost", "before": "_backtrack"},
    {"trigger": "recover", "source": "*", "dest": "reaching"},
]


class Stages(Protocol):
    """Carries out the stages of an attempt. Each raises `AttemptFailed` if it fails."""

    def reach(self, skill: Skill) -> None: ...
    def interact(self, skill: Skill) -> None: ...
    def verify(self, skill: Skill) -> None: ...


class Orchestrator:
    """No success resets a position's count of failures, so N skills fail at most N x `budget` times."""

    state: str
    proceed: Callable[[], bool]
    recover: Callable[[], bool]

    def __init__(
        self, skills: Sequence[Skill], stages: Stages, listeners: Sequence[Listener] = (), budget: int = BUDGET
    ) -> None:
        self._skills, self._listeners, self._budget = skills, listeners, budget
        self._work = {Stage.REACHING: stages.reach, Stage.INTERACTING: stages.interact, Stage.VERIFYING: stages.verify}
        self._position, self._failures = 0, [0] * len(skills)
        states = [*map(str, Stage), "done", "gave_up"]
        Machine(self, states, "reaching" if skills else "done", _TRANSITIONS, auto_transitions=False)

    def run(self) -> bool:
        """Whether every skill was verified."""
        while self.state in self._work:
            stage = Stage(self.state)
            self._emit(StageStarted(self._position, stage))
            try:
                self._work[stage](self._skills[self._position])
            except AttemptFailed as failure:
                self._failures[self._position] += 1
                self._cause = failure.cause
                self._emit(SkillFailed(self._position, stage, failure.cause))
                self.recover()
            else:
                self.proceed()
        return self.state == "done"

    def _at_last_skill(self) -> bool:
        return self._position == len(self._skills) - 1

    def _budget_spent(self) -> bool:
        return self._failures[self._position] >= self._budget

    def _grasp_lost(self) -> bool:
        """A place has failed, unless it only found no way there and still holds the object."""
        still_held = self.state == Stage.REACHING and self._cause is not Cause.DROPPED
        return self._skills[self._position].carried is not None and not still_held

    def _advance(self) -> None:
        self._emit(SkillPassed(self._position))
        self._position += 1

    def _backtrack(self) -> None:
        pick = max(index for index in range(self._position) if self._skills[index].kind is Kind.PICK)
        self._emit(Backtracked(self._position, pick))
        self._position = pick

    def _emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)
