"""The planner seam: what a planner is asked, and how it declines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from orchestrator.state import State
from perception.scene import Image, Scene
from skills.builtin import Kinds
from skills.kinds import Skill


class Refusal(ValueError):
    """The instruction cannot be followed in this scene, so there is no point in asking again."""


@dataclass(frozen=True)
class Rejection:
    steps: Sequence[str]
    reason: str


@dataclass(frozen=True)
class Request:
    """It never holds the task's goal."""

    instruction: str
    state: State  # that the plan starts from
    scene: Scene
    kinds: Kinds
    whereabouts: Mapping[str, Sequence[str]]  # of each body, in phrases such as "left" and "next to the plate"
    picture: Image | None = None
    earlier: Sequence[Skill] = ()  # when replanning: the first plan
    failed: Sequence[Skill] = ()  # when replanning: the skills that spent their attempts
    rejected: Sequence[Rejection] = ()  # the answers so far


class Planner(Protocol):
    def plan(self, request: Request) -> Sequence[str]:
        """Steps such as `place_on butter_1 plate_1`, in order. Picks may be left out. May raise `Refusal`."""
