"""The pool that demonstrations are retrieved from."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from stella.demonstration import Demonstration, Lesson, read_lessons, write_lessons

POOL_FILE = "pool.safetensors"


class Pool:
    def __init__(self, demonstrations: Iterable[Demonstration], most_per_instruction: int | None = None) -> None:
        groups = defaultdict(list)
        for demonstration in demonstrations:
            groups[demonstration.instruction].append(demonstration)
        self._groups = {instruction: group[:most_per_instruction] for instruction, group in groups.items()}

    @classmethod
    def load(cls, folder: Path) -> "Pool":
        return cls(lesson.demonstration for lesson in read_lessons(folder / POOL_FILE))

    def save(self, folder: Path) -> None:
        write_lessons(folder / POOL_FILE, [Lesson(each) for group in self._groups.values() for each in group])

    @property
    def instructions(self) -> list[str]:
        return sorted(self._groups)

    def retrieve(self, instruction: str) -> list[Demonstration]:
        """The demonstrations of exactly this instruction."""
        return self._groups.get(instruction, [])
