"""Reading a BDDL file. What LIBERO's own reader would evaluate, or pass over in silence, is refused."""

import re
from collections.abc import Iterator
from typing import Any

from lilo.errors import InputError, choose
from lilo.tasks.catalog import ARENAS, CATEGORIES, Arena, category_of, make_layout
from lilo.tasks.task import within_reach
from skills.layout import TABLE

Expression = str | list["Expression"]

_REQUIRED = ("problem", ":regions", ":objects", ":init", ":goal")
_OPTIONAL = (":domain", ":language", ":fixtures", ":obj_of_interest", ":requirements", ":scene_properties")
_ATTRIBUTES = (":target", ":ranges", ":yaw_rotation", ":rgba")
_MAX_DEPTH = 12


def from_bddl(text: str) -> dict[str, Any]:
    """The keys of a task file that says the same."""
    sections = _entries(_nest(text), "section", (*_REQUIRED, *_OPTIONAL))
    for section in _REQUIRED:
        if section not in sections:
            raise InputError(f"It has no `({section} ...)`. Add one.")
    problems = {arena.problem.lower(): name for name, arena in ARENAS.items()}
    arena_name = problems[choose("problem", " ".join(map(_show, sections["problem"])), problems)]
    arena = ARENAS[arena_name]
    names = [name for section in (":fixtures", ":objects") for name in _declared(sections, section, arena)]
    start, goal = _facts(sections[":init"], ":init"), _goal(sections[":goal"])
    areas = dict(_areas(sections[":regions"], arena.table, {fact[-1] for fact in (*start, *goal)}))
    places = _places([fact for fact in start if len(fact) > 2], names, areas)
    only_starts = {fact[-1] for fact in start} - {fact[-1] for fact in goal}
    short = {name: name.removeprefix(f"{arena.table}_") for name in areas if name not in only_starts}
    zones = {zone: {axis: areas[name][axis] for axis in "xy"} for name, zone in short.items()}
    if zones.get(TABLE) == within_reach(arena).model_dump():  # as `to_bddl` writes it; every task has this zone
        del zones[TABLE]
    words = {"closed": "close", **short}
    return {
        "version": 1,
        "instruction": " ".join(map(_show, sections.get(":language", []))),
        "arena": arena_name,
        "objects": {name: places[name] for name in names if name in places},
        "unplaced": [name for name in names if name not in places],
        "zones": zones,
        "start": [" ".join(fact) for fact in start if len(fact) <= 2],
        "goal": [" ".join(words.get(word, word) for word in fact) for fact in goal],
    }


def _nest(text: str) -> list[Expression]:
    """What follows `define`, in lower case but for the instruction."""
    stack: list[list[Expression]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";[^\r\n]*", "", text)):
        if token == "(":
            stack[-1].append(inner := list[Expression]())
            stack.append(inner)
        elif token == ")":
            stack.pop()
        else:
            stack[-1].append(token if any(outer[:1] == [":language"] for outer in stack) else token.lower())
        if not 0 < len(stack) <= _MAX_DEPTH:
            break
    match stack:
        case [[["define", *sections]]]:
            return sections
    raise InputError("Its brackets do not pair up around one `(define ...)`. Fix them.")


def _show(expression: Expression) -> str:
    return expression if isinstance(expression, str) else f"({' '.join(map(_show, expression))})"


def _misshapen(expression: Expression, remedy: str) -> InputError:
    return InputError(f"`{_show(expression):.80}` is not as LIBERO expects. {remedy}.")


def _entries(expressions: list[Expression], what: str, keys: tuple[str, ...]) -> dict[str, list[Expression]]:
    entries: dict[str, list[Expression]] = {}
    for expression in expressions:
        match expression:
            case [str(key), *_] if key in entries:
                raise InputError(f"The {what} `({key} ...)` comes twice. Merge the two.")
            case [str(key), *rest]:
                entries[choose(what, key, keys)] = rest
            case _:
                raise _misshapen(expression, f"Write each {what} as `(:KEY ...)`")
    return entries


def _declared(sections: dict[str, list[Expression]], section: str, arena: Arena) -> Iterator[str]:
    """The names in `a_1 a_2 - a b_1 - b`, but for the table's."""
    text = " ".join(map(_show, sections.get(section, [])))
    while text:
        if not (group := re.match(r"((?:[^\s-]\S* )+)- (\S+) ?", text)):
            raise _misshapen(text, f"In {section}, write `NAME - KIND`, with spaces around the dash")
        names, kind, text = group[1].split(), group[2], text[group.end() :]
        if any(kind == other.table_kind for other in ARENAS.values()):
            if (names, kind) != ([arena.table], arena.table_kind):
                raise InputError(f"{arena.problem} has its own table. Declare `{arena.table} - {arena.table_kind}`.")
            continue
        proper = ":fixtures" if CATEGORIES[choose("kind of object", kind, CATEGORIES)].fixture else ":objects"
        if proper != section:
            raise InputError(f"{names[0]!r} is under {section}, where no {kind} can be. Move it to {proper}.")
        for name in names:
            if category_of(name) != kind:
                raise InputError(f"{name!r} is declared as {kind!r}. Name it like '{kind}_1'.")
            yield name


def _areas(regions: list[Expression], table: str, used: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The regions of the table. Those of objects are built into them, and the catalog knows them."""
    for region in regions:
        match region:
            case [str(name), *rest]:
                given = _entries(rest, f"attribute of {name}", _ATTRIBUTES)
            case _:
                raise _misshapen(region, "Write a region as `(NAME (:target ...) ...)`")
        target = " ".join(map(_show, given.get(":target", [])))
        if target == table or (":ranges" in given and f"{table}_{name}" in used):
            choose(f"target of {name}", target, [table])
            x0, y0, x1, y1 = _numbers(name, ":ranges", given.get(":ranges", []), "X0 Y0 X1 Y1")
            yaw = _numbers(name, ":yaw_rotation", given.get(":yaw_rotation", [[["0", "0"]]]), "LOW HIGH")
            yield f"{table}_{name}", {"x": (x0, x1), "y": (y0, y1), "yaw": sorted(yaw)}


def _numbers(region: str, key: str, value: list[Expression], form: str) -> list[float]:
    """Rounded to what a scene can tell apart, which drops the width that `to_bddl` gives to every area."""
    match value:
        case [[[*words]]] if len(words) == len(form.split()):
            try:
                return [round(float(_show(word)), 8) for word in words]
            except ValueError:
                pass
    raise _misshapen([key, *value], f"In the region {region}, give one range of plain numbers: `({key} (({form})))`")


def _facts(expressions: list[Expression], section: str) -> list[list[str]]:
    for fact in expressions:
        if isinstance(fact, str) or not 1 <= len(fact) <= 3 or not all(isinstance(word, str) for word in fact):
            raise _misshapen(fact, f"In {section}, list only plain facts, such as `(On butter_1 plate_1)`")
    return [list(map(_show, fact)) for fact in expressions]


def _goal(expressions: list[Expression]) -> list[list[str]]:
    match expressions:
        case [["and", *facts]] | ([_] as facts):
            return _facts(facts, ":goal")
    raise InputError("Its goal is not one fact or one `And` of facts. Write `(:goal (And ...))`.")


def _places(facts: list[list[str]], names: list[str], areas: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    places: dict[str, dict[str, Any]] = {}
    layout = make_layout(names, ())
    for predicate, name, where in facts:
        choose("starting relation", predicate, ("on", "in"))
        if choose("object", name, names) in places:
            raise InputError(f"{name!r} starts in two places. Remove one of them.")
        if choose("region or object", where, [*areas, *layout.parts.keys() - {TABLE}]) not in areas:
            places[name] = {predicate: where}
        else:  # LIBERO turns only fixtures by their region's yaw
            places[name] = areas[where] | ({"yaw": (0, 0)} if name in layout.objects else {})
    return places
