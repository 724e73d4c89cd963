"""The task format: a scene, and a goal or orders of skills that reach one."""

import re
import unicodedata
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator
from pydantic.json_schema import SkipJsonSchema

from lilo.errors import InputError, choose
from lilo.tasks.catalog import ARENAS, CATEGORIES, Arena, category_of, make_layout
from orchestrator.state import State
from skills.builtin import KINDS, Articulate
from skills.layout import TABLE, Fact, Layout
from stella.documents import ANY_CASE, Strict, Version, in_units
from stella.faults import Place, at, marked

RESERVED_ORDERS = ("published", "all", "random")
MAX_OBJECTS, MAX_UNPLACED, MAX_SKILLS, MAX_LISTED_ORDERS = 128, 8, 1000, 100
MAX_SENTENCE = 2000  # characters
_NAME = "[a-z][a-z0-9_-]{0,63}"
_JOINT_KINDS = {kind.predicate: kind for kind in KINDS.values() if isinstance(kind, Articulate)}


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise InputError(f"{list(span)} is not a range. Give [low, high].")
    return span


def _identifier(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise InputError(f"{name[:100]!r} is not a valid name. Use up to 64 of a to z, digits, '_' and '-'.")
    return name


Radians = Annotated[float, Field(ge=-6.3, le=6.3), in_units("radians")]
OnTable = Annotated[float, Field(ge=-1, le=1), in_units("metres")]
Span = Annotated[tuple[OnTable, OnTable], AfterValidator(_ordered)]
Name = Annotated[
    str, ANY_CASE, AfterValidator(_identifier), WithJsonSchema({"type": "string", "pattern": f"^{_NAME}$"})
]
Sentence = Annotated[
    str, Field(max_length=MAX_SENTENCE), AfterValidator(lambda text: unicodedata.normalize("NFC", text))
]
Words = Annotated[str, Field(max_length=300), AfterValidator(lambda text: " ".join(text.lower().split()))]
Steps = Annotated[list[Words], Field(max_length=MAX_SKILLS)]
_X = "[low, high] in metres from the table's centre, away from the robot."
_Y = "[low, high] in metres from the table's centre, to the robot's left."


class Area(Strict):
    """A rectangle on the table."""

    x: Span = Field(description=_X)
    y: Span = Field(description=_Y)


def within_reach(arena: Arena) -> Area:
    return Area(x=(round(arena.base_x + 0.38, 2), round(arena.base_x + 0.7, 2)), y=(-0.35, 0.35))


class Start(Strict):
    """Where something starts: in an area of the table, or on or in another thing."""

    x: Span | None = Field(None, description=_X)
    y: Span | None = Field(None, description=_Y)
    yaw: Annotated[tuple[Radians, Radians], AfterValidator(_ordered)] = Field(
        (0, 0), description="[low, high] in radians, for a fixture."
    )
    on: Name | None = Field(None, description="The object or region that it stands on.")
    inside: Name | None = Field(None, alias="in", description="The region that it lies in.")

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.x is None) != (self.y is None) or [self.x, self.on, self.inside].count(None) != 2:
            raise InputError("Give either both `x` and `y`, or `on`, or `in`.")
        return self


class Task(Strict):
    """A scene, and a goal or orders of skills that reach one."""

    version: Version
    instruction: Sentence = Field(description="The whole task in words.")
    arena: Annotated[str, ANY_CASE, AfterValidator(lambda name: choose("arena", name, ARENAS))] = Field(
        description="LIBERO's room and table.", json_schema_extra={"enum": [*ARENAS]}
    )
    objects: dict[Name, Start] = Field(
        min_length=1, max_length=MAX_OBJECTS, description="Each thing, named like `butter_1`, and where it starts."
    )
    unplaced: list[Name] = Field([], max_length=MAX_UNPLACED, description="Things that are left on the floor.")
    zones: dict[Name, Area] = Field({}, max_length=MAX_OBJECTS, description="Named areas to put things on.")
    start: list[Words] = Field([], max_length=MAX_OBJECTS, description="How joints start, as in `open microwave_1`.")
    goal: Steps = Field([], description="The facts that must hold at the end, as in `on butter_1 plate_1`.")
    orders: dict[Name, Steps] = Field(
        {}, max_length=MAX_LISTED_ORDERS, description="Each order's name and its skills, as in `pick butter_1`."
    )
    instructions: dict[Name, Sentence] = Field({}, description="By order, the words for a whole-task policy.")
    initial_states: SkipJsonSchema[str | None] = None  # the stock LIBERO task whose stored states episodes start from

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_names()
        self._check_unplaced()
        for index, text in enumerate(self.start):
            with at("start", index):
                predicate, *names = text.split() or [""]
                kind = _JOINT_KINDS[choose("starting state", predicate, _JOINT_KINDS)]
                choose(f"thing to start {predicate}", " ".join(names), kind.subjects(self.layout), self.layout.parts)
        for name, start in self.objects.items():  # after `start`, which this relies on
            with at("objects", name):
                self._check_start(name, start)
        for name in self.instructions:
            with at("instructions", name):
                choose("order", name, self.orders)
        for name in filter(self.orders.__contains__, RESERVED_ORDERS):
            with at("orders", name):
                raise InputError(f"An order cannot be called {name!r}, which --orders uses. Rename it.")
        return self

    def _check_names(self) -> None:
        things = [*self.objects, *self.unplaced]
        places: list[Place] = [("objects", name) for name in self.objects]
        places += [("unplaced", index) for index in range(len(self.unplaced))]
        for name, place in zip(things, places, strict=True):
            with at(*place):
                if not re.fullmatch(r"\w+_\d+", name):
                    raise InputError(f"{name!r} needs an instance number, as in '{name}_1'.")
                choose("kind of object", category_of(name), CATEGORIES)
                if things.count(name) > 1:
                    raise InputError(f"The name {name!r} is taken. Choose another.")
        taken = {*make_layout(self.objects, ()).parts, *self.unplaced}
        for name in self.zones:
            if name in taken or name.endswith("_start"):
                raise marked(InputError(f"The name {name!r} is taken. Choose another."), "zones", name)

    def _check_start(self, name: str, start: Start) -> None:
        layout = self.layout
        if name in layout.objects and start.yaw != (0, 0):
            raise InputError(f"LIBERO gives {name!r} a fixed yaw. Only a fixture takes `yaw`.")
        if (support := start.on or start.inside) is None:
            return
        if name not in layout.objects:
            raise InputError(f"{name!r} is a fixture. Give it `x` and `y`.")
        regions = [part for part in layout.parts if layout.owner(part) not in (None, part, name)]
        choose("support", support, [*regions, *layout.objects.keys() - {name}] if start.on else regions, layout.parts)
        if name in self.state().beneath(support):
            raise InputError(f"{name!r} starts on something that starts on it. Put one of them on the table.")
        if support in regions and not self.objects[owner := str(layout.owner(support))].x:
            raise InputError(f"{name!r} can start in {owner!r} only if that is on the table. Give that `x` and `y`.")
        if support in layout.objects and sum(other.on == support for other in self.objects.values()) > 1:
            raise InputError(f"Two objects start on {support!r}, which takes one. Put the other on the table.")

    def _check_unplaced(self) -> None:
        steps = [step for order in self.orders.values() for step in order]
        supports = [start.on or start.inside or "" for start in self.objects.values()]
        words = " ".join([*self.start, *self.goal, *steps, *supports]).split()
        for index, name in enumerate(self.unplaced):
            if any(f"{word}_".startswith(f"{name}_") for word in words):
                raise marked(
                    InputError(f"{name!r} is used, but has no starting place. Give it one."), "unplaced", index
                )

    @cached_property
    def layout(self) -> Layout:
        return make_layout(self.objects, self.zones)

    @cached_property
    def areas(self) -> dict[str, Area]:
        """The zones, with the one that stands for anywhere within reach."""
        return {TABLE: within_reach(ARENAS[self.arena]), **self.zones}

    @cached_property
    def start_facts(self) -> list[Fact]:
        """What holds at the start, but for which objects are on the table."""
        stacked = [("on", name, start.on) for name, start in self.objects.items() if start.on]
        inside = [("in", name, start.inside) for name, start in self.objects.items() if start.inside]
        return [*stacked, *inside, *(tuple(text.split()) for text in self.start)]

    @property
    def goal_facts(self) -> list[Fact]:
        return [tuple(text.split()) for text in self.goal]

    def state(self) -> State:
        return State(self.layout, self.start_facts)
