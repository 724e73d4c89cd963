"""The valid orderings of a plan: counted, indexed and sampled without listing them.

Two moves keep their order if one changes what the other needs or changes. All others may swap.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import comb, prod

from orchestrator.state import InvalidPlan
from orchestrator.symbolic import Move
from skills.kinds import Skill

MAX_SUBSETS = 20_000  # of moves, that counting may visit
_TANGLED = "Its steps depend on each other in too many ways to reorder. Use the listed orders."
Moves = int  # a set of moves, one bit each


class Orderings:
    def __init__(self, moves: Sequence[Move]) -> None:
        self._moves, self._all = moves, (1 << len(moves)) - 1
        self._before: list[Moves] = []
        changers: dict[str, Moves] = defaultdict(int)  # with all that must come before them
        users: dict[str, Moves] = defaultdict(int)
        for index, move in enumerate(moves):
            before = 0
            for name in move.needs | move.changes:
                before |= users[name] if name in move.changes else changers[name]
            self._before.append(before)
            for name in move.needs | move.changes:
                users[name] |= before | 1 << index
                changers[name] |= (before | 1 << index) * (name in move.changes)
        self._ordered = list(self._before)  # the moves that come before or after each
        for index, before in enumerate(self._before):
            for other in _members(before):
                self._ordered[other] |= 1 << index
        self._free = [~ordered for ordered in self._ordered]
        self._counts: dict[Moves, int] = {}
        try:
            self.count = self._count(self._all)
        except RecursionError:
            raise InvalidPlan(_TANGLED) from None

    def __getitem__(self, index: int) -> list[Skill]:
        if not 0 <= index < self.count:
            raise IndexError(index)
        return [skill for move in self._nth(self._all, index) for skill in self._moves[move].skills]

    def sample(self, count: int, seed: int) -> list[list[Skill]]:
        """Different orderings, each as likely as any other; all of them if there are fewer than `count`."""
        rng = random.Random(seed)
        chosen: dict[int, None] = {}
        while len(chosen) < min(count, self.count):
            chosen[rng.randrange(self.count)] = None
        return [self[index] for index in chosen]

    def _count(self, moves: Moves) -> int:
        if moves.bit_count() <= 1:
            return 1
        if moves not in self._counts:
            if len(self._counts) > MAX_SUBSETS:
                raise InvalidPlan(_TANGLED)
            if len(strands := _connected(moves, self._ordered)) > 1:  # independent: interleave them freely
                total, size = 1, 0
                for strand in strands:
                    size += strand.bit_count()
                    total *= self._count(strand) * comb(size, strand.bit_count())
            elif len(phases := _connected(moves, self._free)) > 1:  # one after the other
                total = prod(map(self._count, phases))
            else:
                total = sum(self._count(moves ^ 1 << first) for first in self._firsts(moves))
            self._counts[moves] = total
        return self._counts[moves]

    def _nth(self, moves: Moves, index: int) -> list[int]:
        if moves.bit_count() <= 1:
            return list(_members(moves))
        strands = _connected(moves, self._ordered)
        parts = strands if len(strands) > 1 else _connected(moves, self._free)
        result: list[int] = []
        if len(parts) > 1:
            for part in parts:
                index, own = divmod(index, self._count(part))
                ordered = self._nth(part, own)
                if len(strands) > 1:
                    index, weave = divmod(index, comb(len(result) + len(ordered), len(ordered)))
                    result = _interleave(result, ordered, weave)
                else:
                    result += ordered
            return result
        for first in self._firsts(moves):
            if index < (count := self._count(moves ^ 1 << first)):
                break
            index -= count
        return [first, *self._nth(moves ^ 1 << first, index)]

    def _firsts(self, moves: Moves) -> list[int]:
        return [move for move in _members(moves) if not self._before[move] & moves]


def _members(moves: Moves) -> Iterator[int]:
    while moves:
        yield (lowest := moves & -moves).bit_length() - 1
        moves ^= lowest


def _connected(moves: Moves, neighbours: Sequence[Moves]) -> list[Moves]:
    """The connected groups, by their earliest move."""
    groups = []
    while moves:
        group, fringe = 0, moves & -moves
        while fringe:
            group, reached = group | fringe, 0
            for move in _members(fringe):
                reached |= neighbours[move]
            fringe = reached & moves & ~group
        groups.append(group)
        moves ^= group
    return groups


def _interleave(first: list[int], second: list[int], index: int) -> list[int]:
    """The `index`-th merge of two lists that keeps the order within each."""
    merged, i, j = [], 0, 0
    while i < len(first) and j < len(second):
        starting_with_first = comb(len(first) - i - 1 + len(second) - j, len(second) - j)
        if index < starting_with_first:
            merged.append(first[i])
            i += 1
        else:
            merged.append(second[j])
            j, index = j + 1, index - starting_with_first
    return merged + first[i:] + second[j:]
