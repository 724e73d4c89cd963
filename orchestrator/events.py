"""What the orchestrator tells its listeners. `position` is an index into the skill sequence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from skills.failures import Cause
from skills.kinds import Skill


class Stage(StrEnum):
    SURVEYING = "surveying"  # between skills: what still holds, and what holds already
    REACHING = "reaching"
    INTERACTING = "interacting"
    VERIFYING = "verifying"


@dataclass(frozen=True)
class StageStarted:
    position: int
    stage: Stage
    skill: Skill  # the one at that position, or one that was added to make way for it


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


@dataclass(frozen=True)
class Replanned:
    """From here on, positions are in this sequence."""

    skills: Sequence[Skill]


Event = StageStarted | SkillPassed | SkillSkipped | SkillFailed | Backtracked | Replanned
Listener = Callable[[Event], None]
