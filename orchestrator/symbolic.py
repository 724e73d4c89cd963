"""Checking a sequence of skills against what each needs, before the robot moves."""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.state import InvalidPlan, State, variable
from skills.kinds import Skill
from skills.layout import Layout


@dataclass(frozen=True)
class Move:
    """The smallest piece of a plan that leaves the gripper empty: a pick and its place, or any other skill."""

    skills: tuple[Skill, ...]
    needs: frozenset[str]  # the variables of the state that it relies on
    changes: frozenset[str]


def check(skills: Sequence[Skill], state: State) -> list[Move]:
    """The sequence as moves, or `InvalidPlan`. Leaves `state` as the sequence would."""
    moves, start = [], 0
    needs: set[str] = set()
    changes: set[str] = set()
    for step, skill in enumerate(skills, 1):
        for need in skill.needs:
            if obstacle := state.obstacle(skill, need):
                raise InvalidPlan(f"step {step} ({skill}) {obstacle.reason}.")
            needs.update(state.depends_on(need))
        name = variable(skill.effect)
        left = state.support(name)
        state.set(skill.effect, step)
        # An object that gains or loses its load changes too.
        changes |= {name, *(base for base in (left, state.support(name)) if base and base in state.layout.objects)}
        if not state.held:
            moves.append(Move(tuple(skills[start:step]), frozenset(needs), frozenset(changes)))
            start, needs, changes = step, set(), set()
    if state.held:
        raise InvalidPlan(f"the last step leaves {state.held} in the gripper. Add a step that places it.")
    return moves


def lasting(skills: Sequence[Skill], layout: Layout) -> list[int]:
    """The positions of the skills whose effects no later skill replaces or takes apart."""
    state = State(layout)
    for skill in skills:
        state.set(skill.effect)
    last = {variable(skill.effect): position for position, skill in enumerate(skills)}
    return [position for position in last.values() if state.holds(skills[position].effect)]
