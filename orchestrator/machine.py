"""The state machine that runs a sequence of skills, with bounded recovery and repair."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from heapq import heappop, heappush
from typing import Protocol

from transitions import Machine

from orchestrator.events import (
    Backtracked,
    Event,
    Listener,
    Replanned,
    SkillFailed,
    SkillPassed,
    SkillSkipped,
    Stage,
    StageStarted,
)
from orchestrator.planner import prepare
from orchestrator.state import InvalidPlan, State
from orchestrator.symbolic import lasting
from perception.scene import Scene
from skills.builtin import KINDS, Kinds, make_skill
from skills.failures import AttemptFailed, Cause
from skills.kinds import Skill
from skills.layout import TABLE, Layout
from skills.verification import Verdict, effect

BUDGET = 10  # K: the failures that end a plan, at any one position
_FORESIGHT = 64  # how many upcoming skills a way is chosen for

# The first transition whose conditions hold is taken.
_TRANSITIONS = [
    {"trigger": "proceed", "source": "surveying", "dest": "done", "unless": "_has_agenda"},
    {"trigger": "proceed", "source": "surveying", "dest": "reaching"},
    {"trigger": "proceed", "source": "reaching", "dest": "interacting"},
    {"trigger": "proceed", "source": "interacting", "dest": "verifying"},
    {"trigger": "proceed", "source": "verifying", "dest": "reaching", "conditions": "_picked", "before": "_advance"},
    {"trigger": "proceed", "source": "verifying", "dest": "surveying", "before": "_advance"},
    {"trigger": "recover", "source": "*", "dest": "gave_up", "conditions": "_budget_spent"},
    {"trigger": "recover", "source": "verifying", "dest": "interacting", "conditions": "_naive"},
    {"trigger": "recover", "source": "reaching", "dest": "reaching", "conditions": "_naive"},
    {"trigger": "recover", "source": "reaching", "dest": "reaching", "conditions": "_still_held", "before": "_relent"},
    {"trigger": "recover", "source": "*", "dest": "surveying", "before": "_backtrack"},
]


class Recovery(Enum):
    FULL = auto()
    NAIVE = auto()  # the same budget, but the policy just tries again from where it is
    NONE = auto()  # one attempt


ABLATIONS = {"recovery": Recovery.NONE, "backtracking": Recovery.NAIVE}  # what is left without each
Replan = Callable[[State, Sequence[Skill]], list[Skill]]  # from the present state and the skills that were given up


class Stages(Protocol):
    """Carries out the stages of an attempt. The last three raise `AttemptFailed` if they fail."""

    def survey(self) -> Scene:
        """The scene, once the gripper is empty."""

    def reach(self, skill: Skill, upcoming: Sequence[Skill]) -> None: ...
    def interact(self, skill: Skill) -> None: ...
    def verify(self, skill: Skill) -> None: ...


class Orchestrator:
    """No success resets a position's count of failures, so a plan of N skills fails at most N x K times."""

    state: str
    proceed: Callable[[], bool]
    recover: Callable[[], bool]

    def __init__(
        self,
        stages: Stages,
        layout: Layout,
        listeners: Sequence[Listener] = (),
        recovery: Recovery = Recovery.FULL,
        kinds: Kinds = KINDS,
    ) -> None:
        self._stages, self._layout, self._listeners, self._recovery = stages, layout, listeners, recovery
        self._kinds = kinds
        states = [*map(str, Stage), "done", "gave_up"]
        self._machine = Machine(self, states, "surveying", _TRANSITIONS, auto_transitions=False)

    def run(self, skills: Sequence[Skill], replans: Sequence[Replan] = ()) -> bool:
        """Whether a plan was carried out and its results still hold. Each of `replans` may replace one that fails."""
        given_up = []
        for replan in replans:
            if self._follow(skills):
                return True
            given_up.append(skills[self._position])
            try:
                skills = replan(State.observed(self._layout, self._stages.survey(), skills), given_up)
            except InvalidPlan:
                return False
            self._emit(Replanned(skills))
        return self._follow(skills)

    def _follow(self, skills: Sequence[Skill]) -> bool:
        self._skills, stages = skills, self._stages
        self._owed = [position for position, skill in enumerate(skills) if not skill.picks]  # a heap of moves, by end
        self._lasting = set(lasting(skills, self._layout))
        self._results: set[int] = set()  # the positions whose effects should still hold
        self._agenda: deque[tuple[int, Skill]] = deque()  # an added skill has the position that it serves
        self._failures: Counter[int] = Counter()
        self._machine.set_state("surveying")
        while self.state not in ("done", "gave_up"):
            stage = Stage(self.state)
            try:
                if stage is Stage.SURVEYING:
                    self._survey()
                else:
                    self._position, skill = self._agenda[0]
                    self._emit(StageStarted(self._position, stage, skill))
                    if stage is Stage.REACHING:
                        later = skills[self._agenda[-1][0] + 1 :][:_FORESIGHT]
                        stages.reach(skill, [*(each for _, each in self._agenda), *later][1:])
                    else:
                        (stages.interact if stage is Stage.INTERACTING else stages.verify)(skill)
            except AttemptFailed as failure:
                self._failures[self._position] += 1
                self._cause = failure.cause
                self._emit(SkillFailed(self._position, stage, failure.cause))
                self.recover()
            else:
                self.proceed()
        return self.state == "done"

    def _survey(self) -> None:
        """With the gripper empty, note a result that was undone, or take up the first move that is owed."""
        scene, skills, repairing = self._stages.survey(), self._skills, self._recovery is Recovery.FULL
        if self._agenda:
            return
        for position in sorted(self._results) if repairing else ():
            if effect(skills[position], scene) is Verdict.NO:
                self._results.remove(position)
                heappush(self._owed, position)
                self._position = position
                raise AttemptFailed(Cause.UNDONE)
        while self._owed:
            end = self._owed[0]
            positions = range(end - bool(skills[end].carried), end + 1)
            self._agenda.extend((position, skills[position]) for position in positions)
            if not (repairing and self._holds_already(skills[end], scene)):
                if repairing and any(self._failures[position] for position in positions):
                    self._add_preparations(positions, scene)
                return
            while self._agenda:
                self._advance(SkillSkipped)

    def _holds_already(self, skill: Skill, scene: Scene) -> bool:
        """Its own test is not enough: an object that is to be cleared off a plate is over the table all along."""
        sure = effect(skill, scene) is Verdict.YES
        return sure and State.observed(self._layout, scene, [skill]).holds(skill.effect)

    def _add_preparations(self, positions: range, scene: Scene) -> None:
        """A move that has failed may have lost a precondition, such as an open drawer."""
        move, state = [self._skills[p] for p in positions], State.observed(self._layout, scene, self._skills)
        with suppress(InvalidPlan):  # then the move is tried as it is, and its failures say why
            self._agenda.extendleft((positions[0], skill) for skill in reversed(prepare(move, state, self._kinds)))

    def _advance(self, event: type[SkillPassed | SkillSkipped] = SkillPassed) -> None:
        position, skill = self._agenda.popleft()
        if skill is self._skills[position]:
            self._emit(event(position))
            if not skill.picks:
                heappop(self._owed)
                if position in self._lasting:
                    self._results.add(position)

    def _backtrack(self) -> None:
        if self._agenda and self._skills[self._position].carried:
            self._emit(Backtracked(self._position, self._position - 1))  # a place always follows its pick
        self._agenda.clear()

    def _relent(self) -> None:
        """A place that finds no way there twice sets its object down, to take hold of it afresh."""
        if self._failures[self._position] % 2 == 0:
            subject = self._agenda[0][1].subject
            self._backtrack()
            self._agenda.append((self._position, make_skill(KINDS["place_on"], self._layout, subject, TABLE)))

    def _has_agenda(self) -> bool:
        return bool(self._agenda)

    def _picked(self) -> bool:
        return self._agenda[0][1].picks

    def _naive(self) -> bool:
        return self._recovery is Recovery.NAIVE

    def _budget_spent(self) -> bool:
        return self._failures[self._position] >= (1 if self._recovery is Recovery.NONE else BUDGET)

    def _still_held(self) -> bool:
        return self._agenda[0][1].carried is not None and self._cause is not Cause.DROPPED

    def _emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)
