"""What the orchestrator tells its listeners. `position` is an index into the skill sequence."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from skills.failures import Cause


class Stage(StrEnum):
    SURVEYING = "surveying"  # between skills: what still holds, and what holds already
    REACHING = "reaching"
    INTERACTING = "interacting"
    VERIFYING = "verifying"


@dataclass(frozen=True)
class StageStarted:
    position: int
    stage: Stage


@dataclass(frozen=True)
class SkillPassed:
    position: int


@dataclass(frozen=True)
class SkillSkipped:
    """Its effect already held."""

    position: int


@dataclass(frozen=True)
class SkillFailed:
    position: int
    stage: Stage
    cause: Cause


@dataclass(frozen=True)
class Backtracked:
    position: int
    to: int


Event = StageStarted | SkillPassed | SkillSkipped | SkillFailed | Backtracked
Listener = Callable[[Event], None]
