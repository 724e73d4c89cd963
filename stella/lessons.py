"""Lessons on disk. A folder of these files is a pool, and is training data too."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stella import files
from stella.demonstration import Demonstration, Lesson, Take
from stella.errors import StellaError, reading

Part = TypeVar("Part", Demonstration, Take)
_INDEX = "index.jsonl"
_OPEN_FILES = 64


class Stored(NamedTuple):
    """A demonstration that is still on disk."""

    instruction: str
    read: Callable[[], Demonstration]


def shards_in(folder: Path) -> list[Path]:
    """One file will do for a folder."""
    shards = [folder] if folder.is_file() else sorted(folder.glob("[!.]*.safetensors"), key=str)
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


def add_to_index(path: Path, lessons: Sequence[Lesson]) -> None:
    """Spares a pool from opening this file to list it. It must be named for its content, so that the entry holds."""
    with (path.parent / _INDEX).open("a", encoding="utf-8") as index:
        index.write(json.dumps([path.name, [lesson.demonstration.instruction for lesson in lessons]]) + "\n")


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


def list_demonstrations(shards: Iterable[Path]) -> Iterator[Stored]:
    """From their folder's index, or else from their headers."""
    opened, index = lru_cache(_OPEN_FILES)(partial(files.read, kind="lessons")), cache(_read_index)

    def read(path: Path, number: int) -> Demonstration:
        file, facts = opened(path)
        return _gather(Demonstration, file, facts[number]["demonstration"])

    for path in shards:
        instructions = index(path.parent).get(path.name) or [
            known["demonstration"]["instruction"] for known in opened(path)[1]
        ]
        for number, instruction in enumerate(instructions):
            yield Stored(instruction, partial(read, path, number))


def read_takes(path: Path) -> list[Take]:
    return [take for lesson in read_lessons(path) for take in (lesson.recording, *lesson.takes) if take]


def _read_index(folder: Path) -> dict[str, list[str]]:
    if not (path := folder / _INDEX).exists():
        return {}
    with reading(path, "Delete it: it only makes the pool open sooner."):
        return dict(map(json.loads, path.read_bytes().splitlines()))


def _gather(kind: type[Part], file: Any, facts: Mapping[str, Any]) -> Part:
    known = dict(facts)
    for name, key in known.pop("arrays").items():
        known[name] = file.get_slice(key) if name == "frames" else file.get_tensor(key)
    return kind(**known)
