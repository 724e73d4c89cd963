"""Checking a sequence of skills against what each needs, before the robot moves."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from skills.kinds import Kind, Skill


class InvalidPlan(ValueError):
    """The message names the step at fault, and the step or starting fact that it conflicts with."""


@dataclass(frozen=True)
class Facts:
    """What is known of a scene at its start."""

    owners: Mapping[str, str]  # of each object, region and joint; an object owns itself
    supports: Mapping[str, str]  # what each object that is not on the table is in or on
    shut: Collection[str]  # the drawers that are closed


@dataclass(frozen=True)
class Move:
    """The smallest piece of a plan that leaves the gripper empty: an articulation, or a pick and its place."""

    skills: tuple[Skill, ...]
    needs: frozenset[str]  # the parts of the scene's state that it relies on
    changes: frozenset[str]


def check(skills: Sequence[Skill], facts: Facts) -> list[Move]:
    """The sequence as moves, or `InvalidPlan`."""
    supports = dict(facts.supports)
    # Each fact is kept with the words that say where it came from.
    shut = dict.fromkeys(facts.shut, "is closed at the start")
    loads = {base: f"{name} starts on it" for name, base in supports.items() if facts.owners.get(base) == base}
    moves, held = [], None

    def fault(reason: str) -> InvalidPlan:
        return InvalidPlan(f"step {step} ({skill}) {reason}.")

    def drawer_of(name: str) -> str:
        """The region at the bottom of the stack that an object or region is part of."""
        while (owner := facts.owners.get(name)) in supports:
            name = supports[owner]
        return name

    for step, skill in enumerate(skills, 1):
        subject, target = skill.subject, skill.target
        if skill.carried != held:
            raise fault(f"comes while the gripper holds {held}. Place it first" if held else "needs a pick before it")
        if skill.kind is Kind.PICK:
            if subject in loads:
                raise fault(f"picks an object that is covered: {loads[subject]}")
            if (source := drawer_of(subject)) in shut:
                raise fault(f"picks from a drawer that {shut[source]}")
            held, left = subject, supports.pop(subject, "")
            loads.pop(left, None)
        elif target is not None:
            if (destination := drawer_of(target)) in shut:
                raise fault(f"places {subject} in a drawer that {shut[destination]}")
            if target in loads:
                raise fault(f"places {subject} where there is no room: {loads[target]}")
            if facts.owners.get(destination) == subject:
                raise fault(f"places {subject} on something that it carries")
            held, supports[subject] = None, target
            bases = {name for name in (left, target) if facts.owners.get(name) == name}
            if target in bases:
                loads[target] = f"step {step} put {subject} on it"
            needs = {source, destination, *(facts.owners[name] for name in (left, target) if name in facts.owners)}
            moves.append(Move((skills[step - 2], skill), frozenset(needs), frozenset({subject, *bases})))
        else:
            if skill.kind is Kind.CLOSE:
                shut.setdefault(subject, f"step {step} closed")
            moves.append(Move((skill,), frozenset(), frozenset({subject})))
    if held:
        raise InvalidPlan(f"the last step leaves {held} in the gripper. Add a step that places it.")
    return moves
