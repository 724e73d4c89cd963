"""What a run stores: one record and one trajectory per episode, and a summary."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from lilo.errors import InputError
from lilo.options import Options
from lilo.task import Task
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

    @property
    def right(self) -> bool:
        return not (self.problem or self.unmet)

    @property
    def right_at_once(self) -> bool:
        return self.right and not self.rejected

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

    @property
    def seed(self) -> int:
        entropy = [self.options.seed, self.number, *self.order.encode()]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])


@dataclass(frozen=True)
class Fault:
    """A disturbance that was injected."""

    kind: str
    position: int  # of the skill whose object it struck
    object: str


class Episode(BaseModel):
    version: Literal[1] = 1
    suite: str
    task: str
    order: str
    trial: int
    seed: int  # of this episode, derived from the run's
    skills: list[str]
    success: bool
    progress: float
    strict_success: bool
    first_attempt_success: bool
    failures: list[SkillFailed]
    replans: list[list[str]]  # the skills of each plan that replaced a failed one
    faults: list[Fault]
    reaches: int
    touching_reaches: int
    planning: Planning | None
    control_steps: int
    working_steps: int  # without the settling at the start and the rest at the end
    step_limit: int | None  # LIBERO's, for its own tasks
    seconds: float
    interrupted: bool

    @property
    def name(self) -> str:
        return f"{self.task}.{self.order}.{self.trial}"


@dataclass(frozen=True)
class Trajectory:
    states: np.ndarray  # (steps + 1, n): states[t] is the state before actions[t]
    actions: np.ndarray  # (steps, 7)


@dataclass(frozen=True)
class Settings:
    options: dict[str, Any]
    tasks: dict[str, Task]
    version: Literal[1] = 1


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._settings, self._episodes = path / "run.json", path / "episodes.jsonl"

    def create(self, settings: Settings) -> None:
        if any((self.path / name).exists() for name in ("episodes.jsonl", "summary.json")):
            raise InputError(f"{self.path} already holds a run. Choose another --out folder, or delete it.")
        (self.path / "trajectories").mkdir(parents=True, exist_ok=True)
        self._settings.write_bytes(TypeAdapter(Settings).dump_json(settings, indent=1))

    def add(self, episode: Episode, trajectory: Trajectory) -> None:
        np.savez(self._trajectory(episode), states=trajectory.states, actions=trajectory.actions)
        with self._episodes.open("a", encoding="utf-8") as file:
            file.write(episode.model_dump_json() + "\n")

    def write_summary(self, summary: dict[str, Any]) -> None:
        (self.path / "summary.json").write_text(json.dumps(summary, indent=1) + "\n")

    def read(self) -> tuple[Settings, list[Episode]]:
        if not self._episodes.is_file():
            raise InputError(f"{self.path} has no episodes.jsonl. Give the --out folder of `lilo run` or `lilo eval`.")
        try:
            episodes = [Episode.model_validate_json(line) for line in self._episodes.read_bytes().splitlines()]
            return TypeAdapter(Settings).validate_json(self._settings.read_bytes()), episodes
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"{self.path} is damaged or from a newer lilo: {problem['loc']}: {problem['msg']}."
            ) from None

    def trajectory(self, episode: Episode) -> Trajectory:
        with np.load(self._trajectory(episode)) as arrays:
            return Trajectory(arrays["states"], arrays["actions"])

    def _trajectory(self, episode: Episode) -> Path:
        return self.path / "trajectories" / f"{episode.name}.npz"
