"""Time the symbolic planner on tasks of about 200 skills. Prints a Markdown table, in milliseconds of CPU time."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from random import Random
from time import process_time
from typing import Any

from lilo.tasks.catalog import make_layout
from orchestrator.orderings import Orderings
from orchestrator.planner import plan
from orchestrator.state import InvalidPlan, State
from orchestrator.symbolic import check
from skills.layout import Fact


def named(kind: str, count: int) -> list[str]:
    return [f"{kind}_{number}" for number in range(1, count + 1)]


def towers(bowls: list[str], height: int) -> list[Fact]:
    stacks = (bowls[start : start + height] for start in range(0, len(bowls), height))
    return [("on", upper, lower) for stack in stacks for lower, upper in pairwise(stack)]


def fill(objects: list[str], regions: list[str]) -> list[Fact]:
    return [("in", name, regions[index % len(regions)]) for index, name in enumerate(objects)]


def shapes() -> dict[str, tuple[list[str], list[Fact], list[Fact]]]:
    """Each task's things, starting facts and goal."""
    butter, bowls, baskets = named("butter", 100), named("white_bowl", 125), named("basket", 10)
    cabinets, stoves = named("white_cabinet", 5), named("flat_stove", 200)
    drawers = [f"{name}_{level}_region" for name in cabinets for level in ("top", "middle", "bottom")]
    tower, mixed = towers(bowls[:100], 100), Random(0).sample(bowls[:96], 96)
    return {
        "100 objects into 10 baskets": (butter + baskets, [], fill(butter, [f"{b}_contain_region" for b in baskets])),
        "85 objects into 15 drawers, closed after": (
            butter + cabinets,
            [],
            fill(butter[:85], drawers) + [("close", drawer) for drawer in drawers],
        ),
        "200 knobs": (stoves, [], [("turnon", stove) for stove in stoves]),
        "25 towers of 5": (bowls, [], towers(bowls, 5)),
        "A tower of 100 turned over": (bowls, tower, towers(bowls[99::-1], 100)),
        "32 towers of 3 shuffled into new ones": (bowls, towers(bowls[:96], 3), towers(mixed, 3)),
    }


def timed(function: Callable[..., Any], *arguments: Any) -> Any:
    start = process_time()
    try:
        return function(*arguments)
    finally:
        print(f" {1000 * (process_time() - start):.0f}", end=" |")


print("| Task | Plan | Check | Count | Sample 10 | Skills | Orders |", "|---" * 7 + "|", sep="\n")
for title, (things, start, goal) in shapes().items():
    print(f"| {title}", end=" |")
    state = State(make_layout(things, []), start)
    skills = timed(plan, goal, state)
    try:
        orderings = timed(Orderings, timed(check, skills, state))
    except InvalidPlan:
        print(f" | {len(skills)} | refused |")
    else:
        timed(partial(orderings.sample, 10, seed=0))
        print(f" {len(skills)} | 10^{len(str(orderings.count)) - 1} |")
