"""Recording an episode as it runs: its states, its actions and its attempts."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from lilo.records import Attempt, Episode, Trajectory, Trial
from lilo.tasks.standard import step_limit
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
from perception.poses import Array

if TYPE_CHECKING:  # a whole-task policy's episode loads no MPLib
    from skills.executor import Executor


class Recordable(Protocol):
    def state(self) -> Array: ...
    def watched_by(self, watcher: Callable[[Array], None]) -> AbstractContextManager[None]: ...


class _Stopped(Exception):
    pass


class Tape:
    """It starts at the simulator's present state, and must hear the events."""

    def __init__(self, trial: Trial, simulator: Recordable, started: float) -> None:
        self._trial, self._simulator, self._started = trial, simulator, started
        self._states, self._actions, self._interrupted = [simulator.state()], list[Array](), False
        self._plan, self._skills = 0, trial.skills
        self._attempts: list[Attempt] = []
        self._open: Attempt | None = None
        self._pictures: dict[str, np.ndarray] = {}

    @contextmanager
    def running(self, should_stop: Callable[[], bool]) -> Iterator[None]:
        """Record the block's steps, and leave it after one at which `should_stop` is true."""

        def record(action: Array) -> None:
            self._states.append(self._simulator.state())
            self._actions.append(action)
            if self._open:
                self._open.end = len(self._actions)
            if should_stop():
                raise _Stopped

        try:
            with self._simulator.watched_by(record):
                yield
        except _Stopped:
            self._interrupted = True

    def on_event(self, event: Event) -> None:
        match event:
            case StageStarted(position, Stage.REACHING, skill):
                if self._open:  # a skill that was added has no event for its success
                    self._open.passed = True
                self._begin(position, str(skill))
            case StageStarted(position, Stage.INTERACTING, skill):
                (self._open or self._begin(position, str(skill))).contact = len(self._actions)
            case SkillPassed() if self._open:
                self._open.passed, self._open = True, None
            case SkillSkipped(position) if self._has_tried(position):  # an attempt that seemed to fail did the job
                self._begin(position, str(self._skills[position])).passed, self._open = True, None
            case SkillFailed(position, stage, cause):
                if stage is Stage.SURVEYING or not self._open:
                    self._begin(position, str(self._skills[position]))
                self._attempts[-1].cause, self._open = str(cause), None
            case Backtracked():
                self._attempts[-1].backtracked = True
            case Replanned(skills):
                self._plan, self._skills = self._plan + 1, skills

    def noting_demonstrations(self, executor: "Executor") -> Listener:
        """It notes what the policy is shown in each attempt, if that has pictures."""

        def note(event: Event) -> None:
            if isinstance(event, StageStarted) and event.stage is Stage.INTERACTING:
                shown = executor.way.demonstration
                if key := getattr(shown, "key", None):
                    self._attempts[-1].demonstration, self._pictures[key] = key, shown.images

        return note

    def finish(self, **scores: Any) -> tuple[Episode, Trajectory]:
        trial, stored = self._trial, self._trial.task.initial_states
        episode = Episode(
            **dict(trial.label),
            skills=list(map(str, trial.skills)),
            attempts=self._attempts,
            planning=trial.planning,
            control_steps=len(self._actions),
            step_limit=step_limit(stored) if stored else None,
            seconds=time.perf_counter() - self._started,
            interrupted=self._interrupted,
            **scores,
        )
        actions = np.array(self._actions) if self._actions else np.empty((0, 7))
        return episode, Trajectory(np.array(self._states), actions, self._pictures)

    def _has_tried(self, position: int) -> bool:
        return any((attempt.plan, attempt.position) == (self._plan, position) for attempt in self._attempts)

    def _begin(self, position: int, skill: str) -> Attempt:
        self._open = Attempt(self._plan, position, skill, len(self._actions), len(self._actions))
        self._attempts.append(self._open)
        return self._open
