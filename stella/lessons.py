"""Lessons on disk. A folder of these files is a pool, and is training data too."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from stella import files
from stella.demonstration import Demonstration, Lesson, Take
from stella.errors import StellaError

Part = TypeVar("Part", Demonstration, Take)


def shards_in(folder: Path) -> list[Path]:
    shards = sorted(folder.glob("[!.]*.safetensors"))
    if not shards:
        raise StellaError(f"{folder} holds no demonstrations. Make some with `lilo collect` or `lilo annotate`.")
    return shards


def write_lessons(path: Path, lessons: Sequence[Lesson]) -> None:
    arrays: dict[str, np.ndarray] = {}

    def scatter(part: Demonstration | Take) -> dict[str, Any]:
        facts: dict[str, Any] = {"arrays": {}}
        for name in (each.name for each in fields(part)):
            value = part.frames[:] if isinstance(part, Take) and name == "frames" else getattr(part, name)
            if isinstance(value, np.ndarray):
                facts["arrays"][name] = key = str(len(arrays))
                arrays[key] = np.ascontiguousarray(value)
            else:
                facts[name] = value
        return facts

    facts = [
        {
            "demonstration": scatter(lesson.demonstration),
            "takes": [scatter(take) for take in lesson.takes],
            "recording": lesson.recording and scatter(lesson.recording),
        }
        for lesson in lessons
    ]
    files.write(path, "lessons", arrays, facts)


def read_lessons(path: Path) -> list[Lesson]:
    file, facts = files.read(path, "lessons")
    return [
        Lesson(
            _gather(Demonstration, file, known["demonstration"]),
            [_gather(Take, file, take) for take in known["takes"]],
            known["recording"] and _gather(Take, file, known["recording"]),
        )
        for known in facts
    ]


def read_demonstrations(path: Path) -> list[Demonstration]:
    file, facts = files.read(path, "lessons")
    return [_gather(Demonstration, file, known["demonstration"]) for known in facts]


def read_takes(path: Path) -> list[Take]:
    return [take for lesson in read_lessons(path) for take in (lesson.recording, *lesson.takes) if take]


def _gather(kind: type[Part], file: Any, facts: Mapping[str, Any]) -> Part:
    known = dict(facts)
    for name, key in known.pop("arrays").items():
        known[name] = file.get_slice(key) if name == "frames" else file.get_tensor(key)
    return kind(**known)
