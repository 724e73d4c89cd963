"""The symbolic planner on tasks of about 200 skills, against tasks of the same shape and a tenth of the size."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from random import Random

from lilo.bench.rows import Row
from lilo.bench.turns import in_turns
from lilo.tasks.catalog import make_layout
from orchestrator.orderings import Orderings
from orchestrator.planner import plan
from orchestrator.state import State
from orchestrator.symbolic import check
from skills.layout import Fact

Shape = tuple[list[str], list[Fact], list[Fact]]  # things, starting facts and goal


def rows(seed: int) -> Iterator[Row]:
    for (title, large), small in zip(_shapes(100).items(), _shapes(10).values(), strict=True):
        ours, tenth = in_turns(partial(_solve, large, seed), partial(_solve, small, seed), rounds=5)
        yield Row(title, ours, tenth, "a tenth of that")


def _solve(shape: Shape, seed: int) -> None:
    """Plan, check, count the orders, and draw ten."""
    things, start, goal = shape
    state = State(make_layout(things, []), start)
    Orderings(check(plan(goal, state), state)).sample(10, seed=seed)


def _shapes(count: int) -> dict[str, Shape]:
    butter, bowls, stoves = _named("butter", count), _named("white_bowl", count), _named("flat_stove", 2 * count)
    baskets, cabinets = _named("basket", count // 10), _named("white_cabinet", 1 + count // 25)
    drawers = [f"{name}_{level}_region" for name in cabinets for level in ("top", "middle", "bottom")]
    into_baskets = _fill(butter, [f"{name}_contain_region" for name in baskets])
    shut_away = _fill(butter, drawers) + [("close", drawer) for drawer in drawers]
    return {
        f"{count} objects into baskets": (butter + baskets, [], into_baskets),
        f"{count} objects into drawers, closed after": (butter + cabinets, [], shut_away),
        f"{2 * count} knobs": (stoves, [], [("turnon", stove) for stove in stoves]),
        f"{count} bowls into towers of 5": (bowls, [], _towers(Random(0).sample(bowls, count), 5)),
        f"A tower of {count} turned over": (bowls, _towers(bowls, count), _towers(bowls[::-1], count)),
    }


def _named(kind: str, count: int) -> list[str]:
    return [f"{kind}_{number}" for number in range(1, count + 1)]


def _towers(bowls: list[str], height: int) -> list[Fact]:
    stacks = (bowls[start : start + height] for start in range(0, len(bowls), height))
    return [("on", upper, lower) for stack in stacks for lower, upper in pairwise(stack)]


def _fill(objects: list[str], regions: list[str]) -> list[Fact]:
    return [("in", name, regions[index % len(regions)]) for index, name in enumerate(objects)]
