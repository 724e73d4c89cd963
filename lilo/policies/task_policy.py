"""The seam for a policy that does a whole task by itself."""

from dataclasses import dataclass
from typing import Protocol

from perception.poses import Array
from perception.scene import Image


@dataclass(frozen=True)
class TaskObservation:
    """The pictures are stock LIBERO's, upright and unmasked, or None if the policy's `image_size` is 0."""

    image: Image | None  # from `agentview`
    wrist_image: Image | None
    state: Array  # (8,) as in LIBERO: the gripper's position and rotation vector in the world, and its two joints
    instruction: str  # for the whole task, in the order asked for
    skill: str  # the instruction for the first skill that has not passed
    step: int  # actions taken so far; 0 in a new episode


class TaskPolicy(Protocol):
    image_size: int

    def act(self, observation: TaskObservation) -> Array:
        """Up to 8 of LIBERO's actions (n, 7), which all run before the next call."""
