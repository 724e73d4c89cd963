"""A task as BDDL. LIBERO only ever gets text written here, because its reader evaluates parts of a file."""

import re
from collections import defaultdict
from collections.abc import Iterable

from lilo.tasks.catalog import ARENAS, CATEGORIES, category_of
from lilo.tasks.task import Area, Start, Task
from skills.layout import Fact

LIBERO_PREDICATES = ("in", "on", "open", "close", "turnon", "turnoff")
_SLIVER = 1e-9  # MuJoCo refuses an area with no width


def in_libero_terms(fact: Fact, task: Task) -> Fact:
    """LIBERO puts the table's name before a zone's."""
    return (*fact[:2], *(f"{ARENAS[task.arena].table}_{name}" if name in task.areas else name for name in fact[2:]))


def to_bddl(task: Task) -> str:
    arena, names, state = ARENAS[task.arena], [*task.objects, *task.unplaced], task.state()
    areas: dict[str, Area | Start] = {f"{name}_start": start for name, start in task.objects.items()}
    regions = [
        f"({name} (:target {arena.table}) (:ranges (({x[0]} {y[0]} {x[1] + _SLIVER} {y[1] + _SLIVER})))"
        + (f" (:yaw_rotation (({area.yaw[0]} {area.yaw[1]}))))" if isinstance(area, Start) else ")")
        for name, area in {**areas, **task.areas}.items()
        if (x := area.x) and (y := area.y)
    ]
    for name in task.objects:
        regions += [f"({suffix} (:target {name}))" for suffix in CATEGORIES[category_of(name)].parts if suffix]
    fixtures = [name for name in names if CATEGORIES[category_of(name)].fixture]
    start: list[Fact] = [("on", name, f"{arena.table}_{name}_start") for name, at in task.objects.items() if at.x]
    start += sorted(task.start_facts, key=lambda fact: len(list(state.beneath(fact[1]))))  # a stack from the bottom
    goal = [in_libero_terms(fact, task) for fact in task.goal_facts if fact[0] in LIBERO_PREDICATES]
    sections = {
        "domain": "robosuite",
        "language": " ".join(re.findall(r"[A-Za-z0-9]+", task.instruction)),  # BDDL has no way to quote
        "regions": "\n    ".join(regions),
        "fixtures": f"{arena.table} - {arena.table_kind} {_declare(fixtures)}",
        "objects": _declare(name for name in names if name not in fixtures),
        "init": _facts(start),
        "goal": f"(and {_facts(goal)})",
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
