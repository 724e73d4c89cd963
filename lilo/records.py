"""What is known about an episode, before it and after it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from lilo.options import Options
from lilo.tasks.orders import one_order
from lilo.tasks.suites import suite_of
from lilo.tasks.task import Task
from orchestrator.events import SkillFailed
from orchestrator.request import Rejection
from skills.kinds import Skill


@dataclass(frozen=True)
class Planning:
    """What came of asking a planner."""

    steps: list[str]
    rejected: list[Rejection]  # its answers that did not pass the checks
    problem: str | None  # why there is no plan
    unmet: list[str]  # the parts of the true goal that the plan leaves undone
    right_at_once: bool  # whether its first answer, taken as it stands, would have met the goal

    @property
    def right(self) -> bool:
        return not (self.problem or self.unmet)

    @property
    def fault(self) -> str:
        return self.problem or f"The plan leaves the task's goal undone: {', '.join(self.unmet)}."


@dataclass(frozen=True)
class Trial:
    name: str
    task: Task
    order: str
    skills: Sequence[Skill]  # none until a language planner has been asked
    number: int = 0
    options: Options = field(default_factory=Options)
    planning: Planning | None = None

    @classmethod
    def first(cls, name: str, task: Task, options: Options, order: str | None = None) -> "Trial":
        """Of the task's first order, a named one or a "random" one."""
        return cls(name, task, *one_order(name, task, order, options.seed, options.kinds), options=options)

    @property
    def unplanned(self) -> str | None:
        """Why its planner gave no plan. The robot then stays still."""
        return self.planning.problem if self.planning else None

    @property
    def seed(self) -> int:
        entropy = [self.options.seed, self.number, *self.order.encode()]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])

    @property
    def label(self) -> "Label":
        suite = suite_of(self.name, self.task)
        return Label(suite=suite, task=self.name, order=self.order, trial=self.number, seed=self.seed)


@dataclass(frozen=True)
class Fault:
    """A disturbance that was injected."""

    kind: str
    position: int  # of the skill whose object it struck
    object: str


@dataclass(slots=True)
class Attempt:
    """One try at a skill. Times are indices into the episode's states."""

    plan: int  # 0, or the number of the replan
    position: int
    skill: str  # the one at that position, or one that was added to make way for it
    start: int
    end: int
    contact: int | None = None  # when the policy took over
    passed: bool = False
    cause: str | None = None  # of its failure
    backtracked: bool = False
    demonstration: str | None = None  # the key of the one that the policy followed


class Label(BaseModel):
    """Which episode a record is of."""

    version: Literal[1] = 1
    suite: str
    task: str
    order: str
    trial: int
    seed: int  # of this episode, derived from the run's

    @property
    def name(self) -> str:
        return f"{self.task}.{self.order}.{self.trial}"

    @property
    def key(self) -> tuple[str, str, int]:
        return self.task, self.order, self.trial


class Episode(Label):
    skills: list[str]
    success: bool
    progress: float
    strict_success: bool
    first_attempt_success: bool
    attempts: list[Attempt]
    failures: list[SkillFailed] = []
    halted: str | None = None  # why a whole-task policy was stopped short
    stopped: str | None = None  # the fault that halted a robot file's robot
    approach_errors: list[float] = []  # metres by which each of its reaches missed the pose that was planned
    replans: list[list[str]] = []  # the skills of each plan that replaced a failed one
    faults: list[Fault] = []
    reaches: int = 0
    touching_reaches: int = 0
    planning: Planning | None = None
    control_steps: int
    working_steps: int  # without the settling at the start and the rest at the end
    step_limit: int | None  # LIBERO's, for its own tasks
    seconds: float
    interrupted: bool = False


class Unscored(Label):
    """An episode that a crash or a time-out left without a score."""

    error: str
    traceback: str = ""


@dataclass(frozen=True)
class Trajectory:
    states: np.ndarray  # (steps + 1, n): states[t] is the state before actions[t]
    actions: np.ndarray  # (steps, 7)
    demonstrations: dict[str, np.ndarray]  # by key, the keyframes' pictures (k, height, width, 3)


@dataclass(frozen=True)
class Settings:
    """Episodes may share a run only if all of this is the same for them, but for `trials`."""

    options: dict[str, Any]
    tasks: dict[str, Task]
    orders: dict[str, list[str]]  # the skills of each configuration
    trials: int
    policy_hash: str | None
    versions: dict[str, str]
    version: Literal[1] = 1
