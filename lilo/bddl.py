"""Tasks to and from BDDL. LIBERO only ever gets text written here, because its reader evaluates parts of a file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from lilo.catalog import ARENAS, CATEGORIES, category_of
from lilo.errors import InputError, choose
from lilo.task import Area, Start, Task
from skills.layout import Fact

LIBERO_PREDICATES = ("in", "on", "open", "close", "turnon", "turnoff")
_SLIVER = 1e-9  # MuJoCo refuses an area with no width
_MAX_DEPTH = 12


def in_libero_terms(fact: Fact, task: Task) -> Fact:
    """LIBERO puts the table's name before a zone's."""
    return (*fact[:2], *(f"{ARENAS[task.arena].table}_{name}" if name in task.areas else name for name in fact[2:]))


def to_bddl(task: Task) -> str:
    arena, layout = ARENAS[task.arena], task.layout
    areas: dict[str, Area | Start] = {f"{name}_start": start for name, start in task.objects.items()}
    regions = [
        f"({name} (:target {arena.table}) (:ranges (({x[0]} {y[0]} {x[1] + _SLIVER} {y[1] + _SLIVER})))"
        + (f" (:yaw_rotation (({area.yaw[0]} {area.yaw[1]}))))" if isinstance(area, Start) else ")")
        for name, area in {**areas, **task.areas}.items()
        if (x := area.x) and (y := area.y)
    ]
    for name in task.objects:
        regions += [f"({suffix} (:target {name}))" for suffix in CATEGORIES[category_of(name)].parts if suffix]
    fixtures, state = [name for name in task.objects if name not in layout.objects], task.state()
    start: list[Fact] = [("on", name, f"{arena.table}_{name}_start") for name, at in task.objects.items() if at.x]
    start += sorted(task.start_facts, key=lambda fact: len(list(state.beneath(fact[1]))))  # a stack from the bottom
    goal = [in_libero_terms(fact, task) for fact in task.goal_facts if fact[0] in LIBERO_PREDICATES]
    sections = {
        "domain": "robosuite",
        "language": " ".join(re.findall(r"[A-Za-z0-9]+", task.instruction)),  # BDDL has no way to quote
        "regions": "\n    ".join(regions),
        "fixtures": f"{arena.table} - {arena.table_kind} {_declare(fixtures)}",
        "objects": _declare([*layout.objects, *task.unplaced]),
        "init": _facts(start),
        "goal": f"(and {_facts(goal)})",
    }
    return (
        f"(define (problem {arena.problem})" + "".join(f"\n  (:{key} {text})" for key, text in sections.items()) + ")\n"
    )


def from_bddl(text: str) -> dict[str, Any]:
    """The keys of a task file that says the same."""
    try:
        return _translate(_nest(text))
    except (ValueError, TypeError, KeyError, AttributeError, IndexError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"It does not follow LIBERO's BDDL layout ({error!s:.100}). Compare it with a stock file."
        ) from None


def _nest(text: str) -> list[Any]:
    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";[^\r\n]*", "", text)):
        if token == "(":
            stack[-1].append(inner := list[Any]())
            stack.append(inner)
        elif token == ")":
            stack.pop()
        else:
            stack[-1].append(token if stack[-1][:1] == [":language"] else token.lower())
        if not 0 < len(stack) <= _MAX_DEPTH:
            break
    if len(stack) != 1 or len(stack[0]) != 1:
        raise InputError("Its brackets do not pair up around one `(define ...)`. Fix them.")
    return list(stack[0][0])


def _translate(definition: list[Any]) -> dict[str, Any]:
    sections = {head: rest for head, *rest in definition[1:]}
    for section in ("problem", ":regions", ":objects", ":init", ":goal"):
        if section not in sections:
            raise InputError(f"It has no `({section} ...)`. Add one.")
    problems = {arena.problem.lower(): name for name, arena in ARENAS.items()}
    arena = problems[choose("problem", sections["problem"][0], problems)]
    table = ARENAS[arena].table
    areas = {}
    for name, *attributes in sections[":regions"]:
        if (given := dict(attributes))[":target"] == table:
            if len(given[":ranges"]) != 1:
                raise InputError(f"The region {name} has several ranges. Give it one.")
            x0, y0, x1, y1 = map(float, given[":ranges"][0])
            yaw = tuple(map(float, given.get(":yaw_rotation", [[0, 0]])[-1]))
            areas[f"{table}_{name}"] = {"x": (x0, x1), "y": (y0, y1)}, yaw
    fixtures = [name for name in _declared(sections.get(":fixtures", [])) if name != table]
    names = [*fixtures, *_declared(sections[":objects"])]
    places, states = {}, []
    for predicate, name, *where in sections[":init"]:
        if not where:
            states.append(f"{predicate} {name}")
        elif where[0] in areas:
            area, yaw = areas[where[0]]
            places[choose("object", name, names)] = area | ({"yaw": yaw} if name in fixtures else {})
        else:
            places[choose("object", name, names)] = {predicate: where[0]}
    (goal,) = sections[":goal"]
    facts = goal[1:] if goal[0] == "and" else [goal]
    if not all(isinstance(word, str) for fact in facts for word in fact):
        raise InputError("Its goal is more than an `And` of facts, which is all that LIBERO can check. Flatten it.")
    used = {where[0] for _, _, *where in sections[":init"] if where} - {fact[-1] for fact in facts}
    zones = {name: name.removeprefix(f"{table}_") for name in areas if name not in used}
    words = {"closed": "close", **zones}
    return {
        "version": 1,
        "instruction": " ".join(sections.get(":language", [])),
        "arena": arena,
        "objects": {name: places[name] for name in names if name in places},
        "unplaced": [name for name in names if name not in places],
        "zones": {short: areas[name][0] for name, short in zones.items() if short != "table"},
        "start": states,
        "goal": [" ".join(words.get(word, word) for word in fact) for fact in facts],
    }


def _declared(words: list[str]) -> Iterator[str]:
    """The names in `a_1 a_2 - a b_1 - b`."""
    for names, kind in re.findall(r"(\S.*?) - (\S+)", " ".join(words)):
        for name in names.split():
            if kind in CATEGORIES and category_of(name) != kind:
                raise InputError(f"{name!r} is declared as {kind!r}. Name it like '{kind}_1'.")
            yield name


def _declare(names: Iterable[str]) -> str:
    groups = defaultdict(list)
    for name in names:
        groups[category_of(name)].append(name)
    return " ".join(f"{' '.join(group)} - {category}" for category, group in groups.items())


def _facts(facts: Iterable[Fact]) -> str:
    return "\n    ".join(f"({' '.join(fact)})" for fact in facts)
