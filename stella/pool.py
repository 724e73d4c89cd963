"""The pool that demonstrations are retrieved from, by their instructions alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from stella.demonstration import Demonstration, Lesson
from stella.lessons import read_demonstrations, shards_in, write_lessons
from stella.similarity import embed

POOL_FOLDER = "pool"  # in a checkpoint
MIN_SIMILARITY = 0.85  # its calibration is in docs/demonstrations.md
_FILLER = "a an the s it them and please to of at in into inside on onto up down put place set move pick"
_TELLING = "left right front back behind middle top bottom under open close off black white red green blue yellow"


class Pool:
    def __init__(self, demonstrations: Iterable[Demonstration]) -> None:
        self._groups: dict[str, list[Demonstration]] = defaultdict(list)
        for demonstration in demonstrations:
            self._groups[_plain(demonstration.instruction)].append(demonstration)
        self.instructions = sorted(self._groups)
        self._nearest = lru_cache(maxsize=1 << 16)(self._find_nearest)

    @classmethod
    def load(cls, *folders: Path) -> "Pool":
        return cls(each for folder in folders for shard in shards_in(folder) for each in read_demonstrations(shard))

    def save(self, folder: Path) -> None:
        """Write the demonstrations alone, without their takes."""
        write_lessons(folder / "demonstrations.safetensors", [Lesson(each) for each in self])

    def __iter__(self) -> Iterator[Demonstration]:
        return (each for group in self._groups.values() for each in group)

    def exact(self, instruction: str) -> list[Demonstration]:
        """The demonstrations of this very task. Letter case, spacing and a full stop do not count."""
        return self._groups.get(_plain(instruction), [])

    def retrieve(self, instruction: str, without: Demonstration | None = None) -> list[Demonstration]:
        """Those of this task; else those of the most similar one; else none, which is better than a wrong one."""
        if found := [each for each in self.exact(instruction) if not without or each.key != without.key]:
            return found
        return self.exact(self._nearest(_plain(instruction)))

    def _find_nearest(self, instruction: str) -> str:
        if not set(self.instructions) - {instruction}:
            return ""
        similarities = self._vectors @ embed([instruction])[0]
        close = [self.instructions[n] for n in np.argsort(-similarities)[: (similarities >= MIN_SIMILARITY).sum()]]
        return next((each for each in close if each != instruction and self._may_mean(instruction, each)), "")

    def _may_mean(self, instruction: str, known: str) -> bool:
        """Embeddings hardly tell left from right, or one can from another. So words that differ must be new to us."""
        added, dropped = _words(instruction) - _words(known), _words(known) - _words(instruction)
        return len(dropped) <= len(added) and not added & self._vocabulary and not _swaps_roles(instruction, known)

    @cached_property
    def _vocabulary(self) -> set[str]:
        return _words(" ".join([_TELLING, *self.instructions]))

    @cached_property
    def _vectors(self) -> np.ndarray:
        return embed(self.instructions)


def _plain(instruction: str) -> str:
    return " ".join(instruction.casefold().split()).rstrip(".")


def _swaps_roles(one: str, other: str) -> bool:
    """As "the bowl on the plate" and "the plate on the bowl" do."""
    (thing, place), (other_thing, other_place) = map(_sides, (one, other))
    return bool(thing & other_place and place & other_thing)


def _sides(instruction: str) -> tuple[set[str], set[str]]:
    """The words that come only before the first preposition, and only after it."""
    before, *rest = re.split(r"\b(?:in|into|inside|on|onto|to|under)\b", instruction)
    first, second = _words(before), _words(" ".join(rest))
    return first - second, second - first


def _words(instruction: str) -> set[str]:
    return set(re.findall(r"\w+", instruction)) - set(_FILLER.split())
