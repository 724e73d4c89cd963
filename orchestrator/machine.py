"""The state machine that runs a sequence of skills, with bounded recovery and repair."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Protocol

from transitions import Machine

from orchestrator.events import (
    Backtracked,
    Event,
    Listener,
    SkillFailed,
    SkillPassed,
    SkillSkipped,
    Stage,
    StageStarted,
)
from skills.failures import AttemptFailed, Cause
from skills.kinds import Kind, Skill

BUDGET = 10  # K: the failures that end an episode, at any one position

# The first transition whose conditions hold is taken.
_TRANSITIONS = [
    {"trigger": "proceed", "source": "surveying", "dest": "done", "conditions": "_finished"},
    {"trigger": "proceed", "source": "surveying", "dest": "reaching"},
    {"trigger": "proceed", "source": "reaching", "dest": "interacting"},
    {"trigger": "proceed", "source": "interacting", "dest": "verifying"},
    {"trigger": "proceed", "source": "verifying", "dest": "reaching", "conditions": "_picking", "before": "_advance"},
    {"trigger": "proceed", "source": "verifying", "dest": "surveying", "before": "_advance"},
    {"trigger": "recover", "source": "*", "dest": "gave_up", "conditions": "_budget_spent"},
    {"trigger": "recover", "source": "verifying", "dest": "interacting", "conditions": "_naive"},
    {"trigger": "recover", "source": "*", "dest": "reaching", "conditions": "_needs_new_grasp", "before": "_backtrack"},
    {"trigger": "recover", "source": "*", "dest": "reaching"},
]


class Recovery(Enum):
    FULL = auto()
    NAIVE = auto()  # the same budget, but the policy just tries again from where it is
    NONE = auto()  # one attempt


ABLATIONS = {"recovery": Recovery.NONE, "backtracking": Recovery.NAIVE}  # what is left without each


class Stages(Protocol):
    """Carries out the stages of an attempt. Each raises `AttemptFailed` if it fails."""

    def reach(self, skill: Skill) -> None: ...
    def interact(self, skill: Skill) -> None: ...
    def verify(self, skill: Skill) -> None: ...

    def achieved(self, skills: Sequence[Skill]) -> list[bool]:
        """For places and articulations: whether the effect of each holds now."""


class Orchestrator:
    """No success resets a position's count of failures, so N skills fail at most N x K times."""

    state: str
    proceed: Callable[[], bool]
    recover: Callable[[], bool]

    def __init__(
        self,
        skills: Sequence[Skill],
        stages: Stages,
        listeners: Sequence[Listener] = (),
        recovery: Recovery = Recovery.FULL,
    ) -> None:
        self._skills, self._stages, self._listeners, self._recovery = skills, stages, listeners, recovery
        self._position = 0
        self._frontier = 0  # the first position that has never been completed
        self._results: dict[str, int] = {}  # for each object and joint, the position whose effect should still hold
        self._failures: Counter[int] = Counter()
        Machine(self, [*map(str, Stage), "done", "gave_up"], "surveying", _TRANSITIONS, auto_transitions=False)

    def run(self) -> bool:
        """Whether every skill was verified, and nothing that they achieved has been undone."""
        stages = self._stages
        work = {Stage.REACHING: stages.reach, Stage.INTERACTING: stages.interact, Stage.VERIFYING: stages.verify}
        while self.state not in ("done", "gave_up"):
            stage = Stage(self.state)
            try:
                if stage is Stage.SURVEYING:
                    self._survey()
                else:
                    self._emit(StageStarted(self._position, stage))
                    work[stage](self._skills[self._position])
            except AttemptFailed as failure:
                self._failures[self._position] += 1
                self._cause = failure.cause
                self._emit(SkillFailed(self._position, stage, failure.cause))
                self.recover()
            else:
                self.proceed()
        return self.state == "done"

    def _survey(self) -> None:
        """With the gripper empty, go to the first result that was undone, or else to the next that is missing."""
        self._position = self._frontier
        if self._recovery is not Recovery.FULL:
            return
        positions = sorted(self._results.values())
        for position, holds in zip(positions, self._stages.achieved([self._skills[p] for p in positions]), strict=True):
            if not holds:
                self._position = position
                raise AttemptFailed(Cause.UNDONE)
        while not self._finished():
            last = self._position + self._picking()
            if self._stages.achieved([self._skills[last]]) != [True]:
                return
            while self._position <= last:
                self._advance(SkillSkipped)

    def _advance(self, event: type[SkillPassed | SkillSkipped] = SkillPassed) -> None:
        self._emit(event(self._position))
        if not self._picking():
            self._results[self._skills[self._position].subject] = self._position
            self._frontier = max(self._frontier, self._position + 1)
        self._position += 1

    def _backtrack(self) -> None:
        self._emit(Backtracked(self._position, self._position - 1))  # a place always follows its pick
        self._position -= 1

    def _finished(self) -> bool:
        return self._position == len(self._skills)

    def _picking(self) -> bool:
        return self._skills[self._position].kind is Kind.PICK

    def _naive(self) -> bool:
        return self._recovery is Recovery.NAIVE

    def _budget_spent(self) -> bool:
        return self._failures[self._position] >= (1 if self._recovery is Recovery.NONE else BUDGET)

    def _needs_new_grasp(self) -> bool:
        """A place has failed, unless it only found no way there and still holds the object."""
        still_held = self.state == Stage.REACHING and self._cause is not Cause.DROPPED
        return self._skills[self._position].carried is not None and not still_held and not self._naive()

    def _emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)
