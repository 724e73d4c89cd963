"""Recordings, and the structured demonstrations that are made from them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from stella.pictures import decompress

MAX_KEYFRAMES = 10
MAX_INSTRUCTION = 500  # characters
Source = Literal["robot", "human", "xr"]
Shown = Literal["all", "images", "text"]  # how much of a demonstration the model is given


@dataclass(frozen=True, eq=False)
class Take:
    """A recording of t steps. `actions[t]` is what was done on seeing step t."""

    instruction: str
    views: Sequence[str]  # "scene", "wrist" or both
    frames: Any  # bytes, from `pictures.film`; those of a stored take stay on disk
    starts: np.ndarray  # (t + 1,) in `frames`
    states: np.ndarray  # (t, 14 + joints)
    actions: np.ndarray | None = None  # (t, n); only a robot's own take has them
    expert: np.ndarray | None = None  # (t,) false where the action was a disturbance, which is not to be imitated
    cameras: np.ndarray | None = None  # (t, 3, 4): the first view's projection at each step
    subgoals: Sequence[str] = ()
    subtasks: np.ndarray | None = None  # (t,) the sub-goal that each step works on
    source: Source = "robot"
    fps: float = 20

    def images(self, step: int) -> np.ndarray:
        """(views, height, width, 3)"""
        return decompress(self.frames[int(self.starts[step]) : int(self.starts[step + 1])], len(self.views))

    @cached_property
    def grips(self) -> np.ndarray:
        from stella.states import grips_of  # here and below, so that a pool opens without SciPy

        return grips_of(self.states)

    @cached_property
    def busy_steps(self) -> np.ndarray:
        from stella.states import busy_steps

        return busy_steps(self.states)


@dataclass(frozen=True, eq=False)
class Demonstration:
    """One way to do a task, as k keyframes from its first state to its last, and the k - 1 segments between them."""

    instruction: str
    states: np.ndarray  # (k, 14 + joints)
    grips: np.ndarray  # (k,) the gripper's command from each keyframe on
    strip: np.ndarray  # the first view at each keyframe, from `pictures.compress`
    plan: str = ""
    subgoals: Sequence[str] = ()
    moves: Sequence[str] = ()  # each segment's 3D movement
    paths: Sequence[str] = ()  # its 2D movement, on the picture that it starts from; empty with no camera
    source: Source = "robot"
    foot: Sequence[float] = (0, 0, 0)  # in the gripper's frame, the point that a held object stands on
    moved: np.ndarray | None = None  # (2, 3, 4): the object's pose at the first keyframe and at the last, if known
    cost: float = 0  # how much worse than the best way its demonstrator judged it
    wording: Mapping[str, Any] = field(default_factory=dict)  # an imported pack's finished texts; it has no numbers

    @property
    def images(self) -> np.ndarray:
        return decompress(self.strip, len(self.states))

    @cached_property
    def rotations(self) -> np.ndarray:
        from stella.states import rotations

        return rotations(self.states)

    @cached_property
    def key(self) -> str:
        """Names the content, so it is the same in every process and pool."""
        texts = repr([self.instruction, self.plan, *self.subgoals, self.source, dict(self.wording)])
        return hashlib.sha256(texts.encode() + self.states.tobytes() + self.strip.tobytes()).hexdigest()[:16]


@dataclass(frozen=True)
class Lesson:
    demonstration: Demonstration
    takes: Sequence[Take] = ()  # other recordings, which do the task the way the demonstration does
    recording: Take | None = None  # the one that it was made from, which training never shows it with
