"""The task format: a scene, and one or more orders of skills that reach the same goal."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from lilo.catalog import ARENAS, CATEGORIES, category_of
from lilo.errors import InputError, choose, unknown
from orchestrator.symbolic import Facts, InvalidPlan, Move, check
from skills.kinds import JOINT_STATES, Kind, Skill

RESERVED_ORDERS = ("published", "all", "random")
Fact = tuple[str, ...]  # one of LIBERO's predicates, then its arguments
_PREDICATES = {Kind.PLACE_IN: "in", Kind.PLACE_ON: "on", Kind.TURN_ON: "turnon", Kind.CLOSE: "close"}


def _span(span: tuple[float, float]) -> tuple[float, float]:
    if not -1 <= span[0] <= span[1] <= 1:
        raise InputError(f"{list(span)} is not a range on the table. Give [low, high] in metres, between -1 and 1.")
    return span


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name):
        raise InputError(f"{name!r} is not a valid name. Use lower-case letters, digits, '_' and '-'.")
    return name


Span = Annotated[tuple[float, float], AfterValidator(_span)]
Name = Annotated[str, AfterValidator(_identifier)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            choose("key", str(key), cls.model_fields)
        return data


class Area(_Strict):
    x: Span
    y: Span


class Start(_Strict):
    """Where something starts: in an area of the table, or on another thing."""

    x: Span | None = None
    y: Span | None = None
    on: str | None = None

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.x is None) != (self.y is None) or (self.x is None) == (self.on is None):
            raise InputError("Give either both `x` and `y`, or `on`.")
        return self


class Task(_Strict):
    version: Literal[1]
    instruction: Annotated[str, Field(max_length=2000)]
    arena: str
    objects: Annotated[dict[Name, Start], Field(min_length=1, max_length=64)]
    unplaced: Annotated[list[Name], Field(max_length=8)] = []
    zones: Annotated[dict[Name, Area], Field(max_length=64)] = {}
    open: Annotated[list[str], Field(max_length=64)] = []
    orders: Annotated[
        dict[Name, Annotated[list[str], Field(min_length=1, max_length=1000)]], Field(min_length=1, max_length=100)
    ]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        choose("arena", self.arena, ARENAS)
        for name in (*self.objects, *self.unplaced):
            if not re.fullmatch(r"\w+_\d+", name):
                raise InputError(f"{name!r} needs an instance number, as in '{name}_1'.")
            choose("kind of object", category_of(name), CATEGORIES)
        for name in (*self.unplaced, *self.zones):
            if name.removesuffix("_start") in self.objects or name in self._parts:
                raise InputError(f"The name {name!r} is taken. Choose another.")
        for name, start in self.objects.items():
            if start.on and name not in self.movables:
                raise InputError(f"{name!r} is a fixture. Give it `x` and `y`, not `on`.")
            if start.on:
                supports = [part for part in self._wordings(Kind.PLACE_ON) if part != name and part not in self.zones]
                choose("support", start.on, supports)
                if start.on in self.movables[self.movables.index(name) :]:
                    raise InputError(f"{name!r} starts on {start.on!r}. List it after that.")
        for name in self.open:
            choose("drawer", name, self._wordings(Kind.CLOSE))
        for name in RESERVED_ORDERS:
            if name in self.orders:
                raise InputError(f"An order cannot be called {name!r}, which --orders uses. Rename it.")
        first, *others = self.orders
        for order in others or [first]:
            if set(self.goal(order)) != set(self.goal(first)):
                raise InputError(f"Orders {first!r} and {order!r} end differently. Put them in separate tasks.")
        return self

    @property
    def movables(self) -> list[str]:
        return [name for name in self.objects if not CATEGORIES[category_of(name)].fixture]

    def skills(self, order: str) -> list[Skill]:
        return [skill for move in self.moves(order) for skill in move.skills]

    def moves(self, order: str) -> list[Move]:
        """An order, checked."""
        skills = []
        for number, text in enumerate(self.orders[order], 1):
            try:
                skills.append(self.parse(text))
            except InputError as error:
                raise InputError(f"In order {order!r}, step {number} ({text[:100]!r}): {error}") from None
        supports = {name: start.on for name, start in self.objects.items() if start.on}
        owners = {part: owner for part, (owner, _) in self._parts.items()} | {name: name for name in self.objects}
        try:
            return check(skills, Facts(owners, supports, self._wordings(Kind.CLOSE).keys() - set(self.open)))
        except InvalidPlan as error:
            raise InputError(f"In order {order!r}, {error}") from None

    def goal(self, order: str | None = None) -> list[Fact]:
        """What holds once an order is done: the last thing that it did to each object and joint."""
        last = {skill.subject: skill for skill in self.skills(order or next(iter(self.orders)))}
        return [effect(skill) for skill in last.values()]

    def zone_name(self, zone: str) -> str:
        """LIBERO's name for a zone of the table."""
        return f"{ARENAS[self.arena].table}_{zone}"

    @cached_property
    def _parts(self) -> dict[str, tuple[str, Mapping[Kind, str]]]:
        """Each object's parts that a skill can name, with their owner and their wordings."""
        return {
            f"{name}_{suffix}" if suffix else name: (name, wordings)
            for name in self.objects
            for suffix, wordings in CATEGORIES[category_of(name)].parts.items()
        }

    def _wordings(self, kind: Kind) -> dict[str, str]:
        """What a kind of skill can be done to, or towards, with the words for each."""
        zones = dict.fromkeys(self.zones, "on the table") if kind is Kind.PLACE_ON else {}
        return {name: words[kind] for name, (_, words) in self._parts.items() if kind in words} | zones

    def parse(self, text: str) -> Skill:
        verb, *names = text.lower().split() or [""]
        kind = Kind(choose("skill", verb, list(map(str, Kind))))
        places = kind in (Kind.PLACE_IN, Kind.PLACE_ON)
        if len(names) != 1 + places:
            raise InputError(f"Write `{kind} OBJECT{' TARGET' * places}`.")
        wordings = self._wordings(kind)
        if kind in JOINT_STATES:
            words = wordings[choose(f"object to {kind}", names[0], wordings)]
            return Skill(kind, names[0], None, f"{kind.replace('_', ' ')} {words}")
        label = CATEGORIES[category_of(choose("object", names[0], self.movables))].label
        if not places:
            return Skill(kind, names[0], None, f"pick {label}")
        subject, target = names
        if target not in wordings or target == subject:
            raise unknown(f"target for {kind}", target, [name for name in wordings if name != subject])
        name = self.zone_name(target) if target in self.zones else target
        return Skill(kind, subject, name, f"place {label} {wordings[target]}")


def effect(skill: Skill) -> Fact:
    """What a place or an articulation makes true."""
    return (_PREDICATES[skill.kind], *filter(None, (skill.subject, skill.target)))
