"""The task format: a scene, and a goal or orders of skills that reach one."""

import re
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from lilo.documents import Strict
from lilo.errors import InputError, choose
from lilo.tasks.catalog import ARENAS, CATEGORIES, Arena, category_of, make_layout
from orchestrator.state import State
from skills.builtin import KINDS, Articulate
from skills.layout import TABLE, Fact, Layout

RESERVED_ORDERS = ("published", "all", "random")
MAX_OBJECTS, MAX_SKILLS = 128, 1000
_JOINT_KINDS = {kind.predicate: kind for kind in KINDS.values() if isinstance(kind, Articulate)}


def _span(span: tuple[float, float]) -> tuple[float, float]:
    if not -1 <= span[0] <= span[1] <= 1:
        raise InputError(f"{list(span)} is not a range on the table. Give [low, high] in metres, between -1 and 1.")
    return span


def _angles(span: tuple[float, float]) -> tuple[float, float]:
    if not -6.3 <= span[0] <= span[1] <= 6.3:
        raise InputError(f"{list(span)} is not a range of yaw. Give [low, high] in radians.")
    return span


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
        raise InputError(f"{name!r} is not a valid name. Use lower-case letters, digits, '_' and '-'.")
    return name


Span = Annotated[tuple[float, float], AfterValidator(_span)]
Name = Annotated[str, AfterValidator(_identifier)]
Words = Annotated[str, Field(max_length=300), AfterValidator(lambda text: " ".join(text.lower().split()))]


class Area(Strict):
    x: Span
    y: Span


def within_reach(arena: Arena) -> Area:
    return Area(x=(round(arena.base_x + 0.38, 2), round(arena.base_x + 0.7, 2)), y=(-0.35, 0.35))


class Start(Strict):
    """Where something starts: in an area of the table, or on or in another thing."""

    x: Span | None = None
    y: Span | None = None
    yaw: Annotated[tuple[float, float], AfterValidator(_angles)] = (0, 0)
    on: Name | None = None
    inside: Name | None = Field(None, alias="in")

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.x is None) != (self.y is None) or [self.x, self.on, self.inside].count(None) != 2:
            raise InputError("Give either both `x` and `y`, or `on`, or `in`.")
        return self


class Task(Strict):
    version: Literal[1]
    instruction: Annotated[str, Field(max_length=2000)]
    arena: str
    objects: Annotated[dict[Name, Start], Field(min_length=1, max_length=MAX_OBJECTS)]
    unplaced: Annotated[list[Name], Field(max_length=8)] = []
    zones: Annotated[dict[Name, Area], Field(max_length=MAX_OBJECTS)] = {}
    start: Annotated[list[Words], Field(max_length=MAX_OBJECTS)] = []
    goal: Annotated[list[Words], Field(max_length=MAX_SKILLS)] = []
    orders: Annotated[dict[Name, Annotated[list[Words], Field(max_length=MAX_SKILLS)]], Field(max_length=100)] = {}
    instructions: dict[Name, Annotated[str, Field(max_length=2000)]] = {}  # by order, for a whole-task policy
    initial_states: str | None = None  # the stock LIBERO task whose stored states episodes start from

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        choose("arena", self.arena, ARENAS)
        for name in (*self.objects, *self.unplaced):
            if not re.fullmatch(r"\w+_\d+", name):
                raise InputError(f"{name!r} needs an instance number, as in '{name}_1'.")
            choose("kind of object", category_of(name), CATEGORIES)
        parts = make_layout(self.objects, ()).parts
        for name in (*self.unplaced, *self.zones):
            if name in parts or name.endswith("_start"):
                raise InputError(f"The name {name!r} is taken. Choose another.")
        self._check_unplaced()
        for name, start in self.objects.items():
            self._check_start(name, start)
        for text in self.start:
            predicate, *names = text.split() or [""]
            kind = _JOINT_KINDS[choose("starting state", predicate, _JOINT_KINDS)]
            choose(f"thing to start {predicate}", " ".join(names), kind.subjects(self.layout), parts)
        for name in self.instructions:
            choose("order", name, self.orders)
        for name in RESERVED_ORDERS:
            if name in self.orders:
                raise InputError(f"An order cannot be called {name!r}, which --orders uses. Rename it.")
        return self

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
        for name in self.unplaced:
            if any(f"{word}_".startswith(f"{name}_") for word in words):
                raise InputError(f"{name!r} is used, but has no starting place. Give it one.")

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
        stacked = [("on", name, at.on) for name, at in self.objects.items() if at.on]
        inside = [("in", name, at.inside) for name, at in self.objects.items() if at.inside]
        return [*stacked, *inside, *(tuple(text.split()) for text in self.start)]

    @property
    def goal_facts(self) -> list[Fact]:
        return [tuple(text.split()) for text in self.goal]

    def state(self) -> State:
        return State(self.layout, self.start_facts)
