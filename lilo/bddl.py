"""A task as the BDDL text that LIBERO builds a scene from."""

import re
from collections import defaultdict
from collections.abc import Iterable

from lilo.catalog import ARENAS, CATEGORIES, category_of
from lilo.task import Area, Fact, Start, Task

_SLIVER = 1e-9  # MuJoCo refuses an area with no width


def to_bddl(task: Task) -> str:
    arena = ARENAS[task.arena]
    areas: dict[str, Area | Start] = {f"{name}_start": start for name, start in task.objects.items() if not start.on}
    regions = [
        f"({name} (:target {arena.table}) (:ranges (({x[0]} {y[0]} {x[1] + _SLIVER} {y[1] + _SLIVER}))))"
        for name, area in {**areas, **task.zones}.items()
        if (x := area.x) and (y := area.y)
    ]
    for name in task.objects:
        regions += [f"({suffix} (:target {name}))" for suffix in CATEGORIES[category_of(name)].parts if suffix]
    fixtures = [name for name in task.objects if name not in task.movables]
    start: list[Fact] = [("on", name, at.on or task.zone_name(f"{name}_start")) for name, at in task.objects.items()]
    start += [("open", name) for name in task.open]
    sections = {
        "domain": "robosuite",
        "language": " ".join(re.findall(r"[A-Za-z0-9]+", task.instruction)),  # BDDL has no way to quote
        "regions": "\n    ".join(regions),
        "fixtures": f"{arena.table} - {arena.table} {_declare(fixtures)}",
        "objects": _declare([*task.movables, *task.unplaced]),
        "init": _facts(start),
        "goal": f"(and {_facts(task.goal())})",
    }
    return (
        f"(define (problem {arena.problem})" + "".join(f"\n  (:{key} {text})" for key, text in sections.items()) + ")\n"
    )


def _declare(names: Iterable[str]) -> str:
    groups = defaultdict(list)
    for name in names:
        groups[category_of(name)].append(name)
    return " ".join(f"{' '.join(group)} - {category}" for category, group in groups.items())


def _facts(facts: Iterable[Fact]) -> str:
    return "\n    ".join(f"({' '.join(fact)})" for fact in facts)
