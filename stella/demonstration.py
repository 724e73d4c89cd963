"""Structured demonstrations and the takes that follow them. Everything is in a skill's reference frame, z up."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from stella import files

# A gripper state is a row of numbers, in metres, radians and seconds.
POSITION, ROTATION, VELOCITY, OPENING, COMMANDED_OPENING = slice(0, 3), slice(3, 12), slice(12, 18), 18, 19


def pack_state(pose: np.ndarray, velocity: np.ndarray, opening: float, commanded_opening: float) -> np.ndarray:
    return np.concatenate([pose[:3, 3], pose[:3, :3].ravel(), velocity, [opening, commanded_opening]], dtype=np.float32)


def compress(images: Sequence[np.ndarray]) -> np.ndarray:
    """Square RGB pictures, one above the other, as the bytes of a JPEG."""
    buffer = io.BytesIO()
    Image.fromarray(np.vstack(images)).save(buffer, "JPEG", quality=85)
    return np.frombuffer(buffer.getvalue(), np.uint8)


@dataclass(frozen=True, eq=False)
class Demonstration:
    """One way to do a skill, as k keyframes. The first is the approach pose."""

    instruction: str
    states: np.ndarray  # (k, 20)
    grips: np.ndarray  # (k,) the gripper's command from each keyframe on: -1 open, +1 closed
    jpeg: np.ndarray  # the masked wrist view at each keyframe, from `compress`
    foot: np.ndarray  # (3,) in the gripper's frame, the point that a held object stands on; else zeros
    cost: float  # how much worse than the best way its demonstrator judged it

    @property
    def images(self) -> np.ndarray:
        strip = np.asarray(Image.open(io.BytesIO(self.jpeg.tobytes()), formats=["JPEG"]))
        return strip.reshape(len(self.states), -1, *strip.shape[1:])


@dataclass(frozen=True, eq=False)
class Take:
    """A recording of t steps that does a skill the way a demonstration does."""

    images: np.ndarray  # (t, size, size, 3)
    states: np.ndarray  # (t, 20)
    actions: np.ndarray  # (t, 7)
    expert: np.ndarray  # (t,) false where the action was a disturbance, which is not to be imitated


@dataclass(frozen=True)
class Lesson:
    demonstration: Demonstration
    takes: Sequence[Take] = ()


def write_lessons(path: Path, lessons: Sequence[Lesson]) -> None:
    arrays: dict[str, np.ndarray] = {}
    facts = []
    for index, lesson in enumerate(lessons):
        facts.append({"takes": len(lesson.takes)})
        parts: dict[str, Any] = {f"{index}.{number}": take for number, take in enumerate(lesson.takes)}
        for prefix, part in {str(index): lesson.demonstration, **parts}.items():
            for name, value in vars(part).items():
                if isinstance(value, np.ndarray):
                    arrays[f"{prefix}.{name}"] = value
                else:
                    facts[-1][name] = value
    files.write(path, "lessons", arrays, facts)


def read_lessons(path: Path) -> list[Lesson]:
    arrays, facts = files.read(path, "lessons")
    return [
        Lesson(
            _gather(Demonstration, arrays, str(index), known),
            [_gather(Take, arrays, f"{index}.{number}", {}) for number in range(known["takes"])],
        )
        for index, known in enumerate(facts)
    ]


Part = TypeVar("Part", Demonstration, Take)


def _gather(kind: type[Part], arrays: Mapping[str, Any], prefix: str, known: Mapping[str, Any]) -> Part:
    return kind(*(known[f.name] if f.name in known else arrays[f"{prefix}.{f.name}"] for f in fields(kind)))
