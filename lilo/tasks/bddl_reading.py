"""Reading a BDDL file. What LIBERO's own reader would evaluate, or pass over in silence, is refused."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from lilo.errors import InputError, choose
from lilo.tasks.bddl_syntax import Expression, Group, Word, entries, misshapen, nest, show
from lilo.tasks.catalog import ARENAS, CATEGORIES, Arena, category_of, make_layout
from lilo.tasks.task import MAX_OBJECTS, MAX_UNPLACED, within_reach
from skills.layout import TABLE
from stella.faults import Lines, at, marked

_REQUIRED = ("problem", ":regions", ":objects", ":init", ":goal")
_OPTIONAL = (":domain", ":language", ":fixtures", ":obj_of_interest", ":requirements", ":scene_properties")
_ATTRIBUTES = (":target", ":ranges", ":yaw_rotation", ":rgba")


class _Found(NamedTuple):
    """A part of a task file, and the line of the BDDL that it comes from."""

    value: Any
    line: int


def from_bddl(content: bytes, lines: Lines) -> dict[str, Any]:
    """The keys of a task file that says the same."""
    sections = entries(nest(content), "section", (*_REQUIRED, *_OPTIONAL))
    for section in _REQUIRED:
        if section not in sections:
            raise InputError(f"It has no `({section} ...)`. Add one.")
    problems = {arena.problem.lower(): name for name, arena in ARENAS.items()}
    with at(line=sections["problem"].line):
        arena = ARENAS[arena_name := problems[choose("problem", show(sections["problem"][1:]), problems)]]
    names = _names(sections, arena)
    start, goal = _facts(sections[":init"][1:], ":init"), _goal(sections[":goal"])
    started, wanted = ({fact.value[-1] for fact in facts} for facts in (start, goal))
    areas = _areas(sections[":regions"], arena.table, started | wanted)
    places = _places([fact for fact in start if len(fact.value) > 2], names, areas)
    short = {name: name.removeprefix(f"{arena.table}_") for name in areas if name in wanted or name not in started}
    zones = {
        zone: _Found({axis: areas[name].value[axis] for axis in "xy"}, areas[name].line) for name, zone in short.items()
    }
    if TABLE in zones and zones[TABLE].value == within_reach(arena).model_dump():  # as `to_bddl` writes it
        del zones[TABLE]
    words = {"closed": "close", **short}

    def noted(key: str, section: str, parts: dict[Any, _Found]) -> dict[Any, Any]:
        lines.update({(key,): sections[section].line} | {(key, name): part.line for name, part in parts.items()})
        return {name: part.value for name, part in parts.items()}

    def listed(key: str, section: str, facts: list[_Found]) -> list[str]:
        return [" ".join(fact) for fact in noted(key, section, dict(enumerate(facts))).values()]

    return {
        "version": 1,
        "instruction": show(sections.get(":language", [])[1:]),
        "arena": arena_name,
        "objects": noted("objects", ":objects", {name: places[name] for name in names if name in places}),
        "unplaced": listed("unplaced", ":objects", [_Found([n], line) for n, line in names.items() if n not in places]),
        "zones": noted("zones", ":regions", zones),
        "start": listed("start", ":init", [fact for fact in start if len(fact.value) <= 2]),
        "goal": listed("goal", ":goal", [_Found([words.get(w, w) for w in fact], line) for fact, line in goal]),
    }


def _names(sections: dict[str, Group], arena: Arena) -> dict[str, int]:
    """Each thing but the table, with the line that declares it."""
    names: dict[str, int] = {}
    for section in (":fixtures", ":objects"):
        for name, kind in _declared(sections.get(section, [])[1:], section):
            with at(line=name.line):
                if any(kind == other.table_kind for other in ARENAS.values()):
                    if (name, kind) == (arena.table, arena.table_kind):
                        continue
                    raise InputError(
                        f"{arena.problem} has its own table. Declare `{arena.table} - {arena.table_kind}`."
                    )
                proper = ":fixtures" if CATEGORIES[choose("kind of object", kind, CATEGORIES)].fixture else ":objects"
                if proper != section:
                    raise InputError(f"{name!r} is under {section}, where no {kind} can be. Move it to {proper}.")
                if category_of(name) != kind:
                    raise InputError(f"{name!r} is declared as {kind!r}. Name it like '{kind}_1'.")
                if name in names:
                    raise InputError(f"{name!r} is declared on line {names[name]} too. Keep one.")
                if len(names) == MAX_OBJECTS + MAX_UNPLACED:
                    raise InputError(f"It is over the limit of {MAX_OBJECTS} objects. Remove some.")
            names[str(name)] = name.line
    return names


def _declared(expressions: list[Expression], section: str) -> Iterator[tuple[Word, Word]]:
    """Each name in `a_1 a_2 - a b_1 - b`, with its kind."""
    remedy, rest = f"In {section}, write `NAME - KIND`, with spaces around the dash", iter(expressions)
    names: list[Word] = []
    for word in rest:
        if word == "-" and names and isinstance(kind := next(rest, None), Word):
            yield from ((name, kind) for name in names)
            names = []
        elif isinstance(word, Word) and not word.startswith("-"):
            names.append(word)
        else:
            raise misshapen(word, remedy)
    if names:
        raise misshapen(names[0], remedy)


def _areas(regions: Group, table: str, used: set[str]) -> dict[str, _Found]:
    """The regions of the table. Those of objects are built into them, and the catalog knows them."""
    areas: dict[str, _Found] = {}
    for region in regions[1:]:
        if isinstance(region, Word) or not region or not isinstance(name := region[0], Word):
            raise misshapen(region, "Write a region as `(NAME (:target ...) ...)`")
        given, full = entries(region[1:], f"attribute of {name}", _ATTRIBUTES), f"{table}_{name}"
        target = show(given.get(":target", [])[1:])
        if target == table or (":ranges" in given and full in used):
            with at(line=region.line):
                choose(f"target of {name}", target, [table])
            x0, y0, x1, y1 = _numbers(name, ":ranges", given.get(":ranges", region), "X0 Y0 X1 Y1")
            yaw = _numbers(name, ":yaw_rotation", turn, "LOW HIGH") if (turn := given.get(":yaw_rotation")) else [0, 0]
            area = _Found({"x": (x0, x1), "y": (y0, y1), "yaw": sorted(yaw)}, region.line)
            if (first := areas.setdefault(full, area)) is not area:
                raise marked(InputError(f"The region {name} is on line {first.line} too. Keep one."), line=region.line)
    return areas


def _numbers(region: str, key: str, attribute: Group, form: str) -> list[float]:
    """Rounded to what a scene can tell apart, which drops the width that `to_bddl` gives to every area."""
    match attribute:
        case [_, [[*words]]] if len(words) == len(form.split()):
            with suppress(ValueError):
                return [round(float(show([word])), 8) for word in words]
    remedy = f"In the region {region}, give one range of plain numbers, with decimal points: `({key} (({form})))`"
    raise misshapen(attribute, remedy)


def _facts(expressions: list[Expression], section: str) -> list[_Found]:
    for fact in expressions:
        if isinstance(fact, Word) or not 1 <= len(fact) <= 3 or not all(isinstance(word, Word) for word in fact):
            raise misshapen(fact, f"In {section}, list only plain facts, such as `(On butter_1 plate_1)`")
    return [_Found(list(map(str, fact)), fact.line) for fact in expressions]


def _goal(section: Group) -> list[_Found]:
    match section[1:]:
        case [["and", *facts]] | ([_] as facts):
            return _facts(facts, ":goal")
    raise marked(InputError("Its goal is not one fact or one `And` of facts. Write `(And ...)`."), line=section.line)


def _places(facts: list[_Found], names: dict[str, int], areas: dict[str, _Found]) -> dict[str, _Found]:
    places: dict[str, _Found] = {}
    layout = make_layout(names, ())
    supports = areas.keys() | (layout.parts.keys() - {TABLE})
    for (predicate, name, where), line in facts:
        with at(line=line):
            choose("starting relation", predicate, ("on", "in"))
            if choose("object", name, names) in places:
                raise InputError(f"{name!r} starts in two places. Remove one of them.")
            choose("region or object", where, supports)
        if area := areas.get(where):  # LIBERO turns only fixtures by their region's yaw
            places[name] = _Found(area.value | ({"yaw": (0, 0)} if name in layout.objects else {}), area.line)
        else:
            places[name] = _Found({predicate: where}, line)
    return places
