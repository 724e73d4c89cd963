"""Finding the known instruction that another says in other words."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from stella.similarity import embed

MIN_SIMILARITY = 0.85  # its calibration is in docs/demonstrations.md
_MOST_REPLACED = 2  # words. Or a long, strange instruction would have the whole pool embedded
_FILLER = "a an the s it them and please to of at in into inside on onto up down put place set move pick"
_TELLING = "left right front back behind middle top bottom under open close off black white red green blue yellow"
_IGNORED, _WORD = frozenset(_FILLER.split()), re.compile(r"\w+")


class Rewordings:
    def __init__(self, instructions: Iterable[str]) -> None:
        self._known = {each: _words(each) for each in instructions}
        self._vocabulary = _words(_TELLING).union(*self._known.values())
        self._vectors: dict[str, np.ndarray] = {}
        self.nearest = lru_cache(maxsize=1 << 16)(self._nearest)

    def _nearest(self, instruction: str) -> str | None:
        """The words rule out nearly all of a large pool, so only the few that are left are embedded."""
        candidates = [each for each in self._candidates(instruction) if each != instruction]
        if not candidates:
            return None
        new = [each for each in candidates if each not in self._vectors]
        asked, *vectors = embed([instruction, *new])
        self._vectors.update(zip(new, vectors, strict=True))
        similarity, nearest = max((self._vectors[each] @ asked, each) for each in candidates)
        return nearest if similarity >= MIN_SIMILARITY else None

    def _candidates(self, instruction: str) -> list[str]:
        """Embeddings hardly tell left from right, or one can from another. So words that differ must be new to us."""
        words = _words(instruction)
        familiar = words & self._vocabulary
        most = min(len(words), len(familiar) + _MOST_REPLACED)
        return [
            known
            for known, its_words in self._known.items()
            if familiar <= its_words and len(its_words) <= most and not _swaps_roles(instruction, known)
        ]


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
    return set(_WORD.findall(instruction)) - _IGNORED
