"""The policy seam: what a policy is shown, and what it returns."""

from dataclasses import dataclass
from typing import Any, Protocol

from perception.poses import Array
from perception.scene import Image
from robots.interface import GripperState

CHUNK = 8


class PolicyError(ValueError):
    """A policy returned something that is not a chunk of actions."""


@dataclass(frozen=True)
class Observation:
    image: Image | None  # the masked wrist view; None if the policy's `image_size` is 0
    gripper: GripperState  # in the reference frame
    instruction: str
    demonstration: Any
    step: int  # actions taken so far in this attempt


class Policy(Protocol):
    @property
    def image_size(self) -> int:
        """Pixels along a side of the wrist view; 0 for none."""

    def act(self, observation: Observation) -> Array:
        """Up to 8 actions (n, 7) in the reference frame's axes, which all run before the next call."""
