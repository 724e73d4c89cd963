"""The symbolic state of a scene: where each object is and how each joint stands."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from perception.scene import Scene
from skills.builtin import KINDS, Articulate, Place, make_skill
from skills.kinds import Skill, SkillKind
from skills.layout import TABLE, Fact, Layout

_PLACED = ("in", "on")
_EXCLUSIVE = {kind.predicate for kind in KINDS.values()}  # of these, one holds of a thing at a time
_OBSERVED: list[SkillKind] = [
    kind
    for kind in KINDS.values()
    if isinstance(kind, Articulate) or (isinstance(kind, Place) and kind.predicate in _PLACED)
]


class InvalidPlan(ValueError):
    """The message names the step at fault, and the step or starting fact that it conflicts with."""


class Obstacle(NamedTuple):
    reason: str  # continues "step 3 (...)"
    remedy: Fact | None  # whose achievement would remove it


def variable(fact: Fact) -> str:
    """The piece of state that a fact is a value of."""
    return fact[1] if fact[0] in _EXCLUSIVE else " ".join(fact)


class State:
    """An object with no fact stands on the table. A joint with no fact is not open, but need not count as closed."""

    def __init__(self, layout: Layout, facts: Iterable[Fact] = ()) -> None:
        self.layout = layout
        self.held: str | None = None
        self._facts: dict[str, Fact] = {}
        self._steps: dict[str, int] = {}  # the step that set each variable
        self._loads: dict[str, str] = {}  # what stands on each object
        for fact in facts:
            self._note(fact, 0)

    @classmethod
    def observed(cls, layout: Layout, scene: Scene, others: Iterable[Skill] = ()) -> "State":
        """What is in or on what, how the joints stand, and which effects of the `others` hold."""
        skills = [
            make_skill(kind, layout, subject, target)
            for kind in _OBSERVED
            for subject in kind.subjects(layout)
            for target in ([None] if isinstance(kind, Articulate) else kind.targets(layout) or ())
            if target != subject
        ]
        holding = [skill for skill in (*skills, *others) if not skill.picks and skill.achieved(scene)]
        holding.sort(key=lambda skill: len(skill.bodies(scene)))  # being in or on something outranks being in a zone
        return cls(layout, (skill.effect for skill in holding))

    def copy(self) -> "State":
        return State(self.layout, self.facts)

    @property
    def facts(self) -> list[Fact]:
        return list(self._facts.values())

    def holds(self, fact: Fact) -> bool:
        return self._facts.get(variable(fact)) == fact

    def support(self, name: str | None) -> str | None:
        """What an object is in or on."""
        fact = self._facts.get(name or "")
        return fact[2] if fact and fact[0] in _PLACED else None

    def set(self, fact: Fact, step: int = 0) -> None:
        """Bring a fact about. Nothing is any longer beside an object that this moves, or beside what that bears."""
        if (name := variable(fact)) in self.layout.objects:
            for known in [known for known in self._facts.values() if known[0] == "beside"]:
                if name in self.beneath(known[2]):
                    del self._facts[known[1]]
        self._note(fact, step)

    def beneath(self, name: str) -> Iterator[str]:
        """An object or region, then everything that bears it."""
        seen: list[str] = []
        below: str | None = name
        while below and below not in seen:
            seen.append(below)
            yield below
            owner = self.layout.owner(below)
            below = self.support(below) if owner == below else owner

    def depends_on(self, need: Fact) -> Iterator[str]:
        """The variables that decide whether a precondition is met."""
        if need[0] in ("exposed", "not_hidden"):
            for name in self.beneath(need[1]):
                part = self.layout.parts.get(name)
                yield from filter(None, (self.layout.owner(name), part and part.door))
                yield from part.under if part else ()
        elif len(need) > 1:
            yield need[1] if need[0] in ("clear", "on_table") else variable(need)

    def obstacle(self, skill: Skill, need: Fact) -> Obstacle | None:
        """Why one of a skill's preconditions is not met."""
        layout, subject = self.layout, skill.subject
        match need:
            case ("free_hand",) | ("holding", _):
                if self.held == skill.carried:
                    return None
                holding = f"comes while the gripper holds {self.held}. Place it first"
                return Obstacle(holding if self.held else "needs a pick before it", None)
            case ("clear", name) if load := self._loads.get(name):
                origin = f"step {step} put {load} on it" if (step := self._steps[load]) else f"{load} starts on it"
                problem = "moves an object that is covered" if name == subject else f"finds no room for {subject}"
                return None if load == subject else Obstacle(f"{problem}: {origin}", ("on", load, TABLE))
            case ("exposed", name):
                doing = f"places {subject} in" if skill.carried else "reaches into"
                for part in filter(None, map(layout.parts.get, self.beneath(name))):
                    if skill.carried and part.owner == subject:
                        return Obstacle(f"places {subject} on something that it carries", None)
                    if part.door and not self.holds(("open", part.door)):
                        origin = f"step {step} closed" if (step := self._steps.get(part.door, 0)) else "is not open"
                        return Obstacle(f"{doing} {part.wordings['noun']} that {origin}", ("open", part.door))
                    if part.door and (hidden := self.obstacle(skill, ("not_hidden", part.door))):
                        return hidden
            case ("not_hidden", name):
                for drawer in layout.parts[name].under:
                    if self.holds(("open", drawer)):
                        origin = f"step {step} opened" if (step := self._steps[drawer]) else "starts open"
                        return Obstacle(f"has to reach under {drawer}, which {origin}", ("close", drawer))
            case ("on_table", name):
                if (support := self.support(name)) and layout.owner(support):
                    reason = f"needs {name} on the table, but it is at {support}"
                    if name in layout.flat:
                        return Obstacle(f"{reason} and too flat to grasp. Start it on the table", None)
                    return Obstacle(reason, ("on", name, TABLE))
            case _ if need[0] != "clear" and not self.holds(need):
                return Obstacle(f"needs `{' '.join(need)}` first", need)
        return None

    def _note(self, fact: Fact, step: int) -> None:
        name = variable(fact)
        if name in self.layout.objects:
            self._loads.pop(self.support(name) or "", None)
            self.held = name if fact[0] == "holding" else None
            if fact[0] == "on" and fact[2] in self.layout.objects:
                self._loads[fact[2]] = name
        self._facts[name], self._steps[name] = fact, step
