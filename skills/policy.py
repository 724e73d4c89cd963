"""The policy seam: what a policy is shown, and what it returns."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from perception.poses import Array, Pose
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


def as_actions(chunk: Array, size: int) -> Array:
    """What a policy returned, as rows of `size` numbers."""
    try:
        actions = np.array(chunk, float)
    except (TypeError, ValueError) as error:
        raise PolicyError(f"The policy must return an array of numbers, not {type(chunk).__name__}.") from error
    if actions.ndim != 2 or actions.shape[1] != size or not len(actions):
        raise PolicyError(f"The policy must return actions of {size} numbers, not shape {actions.shape}.")
    if not np.isfinite(actions).all():
        raise PolicyError("The policy returned NaN or infinity. Check its weights and its normalisation.")
    return actions


def locate(policy: Policy, observation: Observation) -> Pose:
    """Where a policy sees the reference frame to be, in the estimated one. Without a `locate` method, it agrees."""
    if not hasattr(policy, "locate"):
        return np.eye(4)
    frame = np.asarray(policy.locate(observation), float)
    if (
        frame.shape != (4, 4)
        or not np.isfinite(frame).all()
        or not np.allclose(frame[:3, :3].T @ frame[:3, :3], np.eye(3), atol=1e-4)
    ):
        raise PolicyError("The policy's `locate` must return a rigid 4 x 4 pose.")
    return frame
