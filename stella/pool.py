"""The pool that demonstrations are retrieved from, by their instructions alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from stella.demonstration import Demonstration, Lesson
from stella.lessons import Stored, list_demonstrations, shards_in, write_lessons
from stella.rewording import Rewordings

POOL_FOLDER = "pool"  # in a checkpoint


class Pool:
    """A stored demonstration comes into memory, and stays, once its instruction is asked for."""

    def __init__(self, demonstrations: Iterable[Demonstration | Stored]) -> None:
        self._groups: dict[str, list[Demonstration | Stored]] = defaultdict(list)
        for demonstration in demonstrations:
            self._groups[_plain(demonstration.instruction)].append(demonstration)
        self.instructions = sorted(self._groups)
        self._asked: dict[str, list[Demonstration]] = {}

    @classmethod
    def load(cls, *places: Path) -> "Pool":
        """From folders, or single files."""
        return cls(list_demonstrations(shard for place in places for shard in shards_in(place)))

    def save(self, folder: Path) -> None:
        """Write the demonstrations alone, without their takes."""
        write_lessons(folder / "demonstrations.safetensors", [Lesson(each) for each in self])

    def __iter__(self) -> Iterator[Demonstration]:
        """Reads them all, and keeps none."""
        return (each for task in self._groups for each in self._read(task))

    def exact(self, instruction: str) -> list[Demonstration]:
        """The demonstrations of this very task. Letter case, spacing and a full stop do not count."""
        task = _plain(instruction)
        return self._asked.setdefault(task, self._read(task)) if task in self._groups else []

    def retrieve(self, instruction: str, without: Demonstration | None = None) -> list[Demonstration]:
        """Those of this task; else those of the most similar one; else none, which is better than a wrong one."""
        if found := [each for each in self.exact(instruction) if not without or each.key != without.key]:
            return found
        nearest = self._rewordings.nearest(_plain(instruction))
        return self.exact(nearest) if nearest else []

    def named(self, key: str) -> Demonstration | None:
        if key not in self._instructions_by_key:
            return None
        return next(each for each in self.exact(self._instructions_by_key[key]) if each.key == key)

    def _read(self, task: str) -> list[Demonstration]:
        return self._asked.get(task) or [
            each.read() if isinstance(each, Stored) else each for each in self._groups[task]
        ]

    @cached_property
    def _instructions_by_key(self) -> dict[str, str]:
        return {each.key: each.instruction for each in self}

    @cached_property
    def _rewordings(self) -> Rewordings:
        return Rewordings(self.instructions)


def _plain(instruction: str) -> str:
    return " ".join(instruction.casefold().split()).rstrip(".")
