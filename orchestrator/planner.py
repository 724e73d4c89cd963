"""The symbolic planner: from a goal to a sequence, with the steps that the goal leaves unsaid."""

from collections.abc import Collection, Iterator, Sequence

from orchestrator.state import InvalidPlan, Obstacle, State, variable
from skills.builtin import KINDS, Kinds, make_skill
from skills.kinds import Skill
from skills.layout import TABLE, Fact, Layout

_PASSES = 4  # over a goal, or a move's preconditions, before they count as undoing each other


def plan(goal: Sequence[Fact], state: State, kinds: Kinds = KINDS, failed: Collection[Skill] = ()) -> list[Skill]:
    """Skills that make `goal` hold. One that has `failed` is replaced if it can be, or else put off."""
    _check_goal(goal, state.layout)
    planner = _Planner(state.copy(), kinds, failed)
    for _ in range(_PASSES):
        pending = list(goal)
        while pending:
            pending.remove(fact := planner.next_goal(pending))
            planner.achieve(fact)
        if all(map(planner.state.holds, goal)):
            return planner.skills
    raise InvalidPlan("the parts of the goal undo each other. Remove one of them.")


def prepare(move: Sequence[Skill], state: State, kinds: Kinds = KINDS) -> list[Skill]:
    """The skills that have to come before a move, for its preconditions to be met."""
    planner = _Planner(state.copy(), kinds, ())
    planner.make_way(move)
    return planner.skills


def achievers(fact: Fact, layout: Layout, kinds: Kinds) -> list[Skill]:
    """The skills whose effect is `fact`."""
    predicate, subject, *target = fact
    return [
        make_skill(kind, layout, subject, *target)
        for kind in kinds.values()
        if kind.predicate == predicate
        and subject in kind.subjects(layout)
        and (not target if (targets := kind.targets(layout)) is None else len(target) == 1 and target[0] in targets)
    ]


def _check_goal(goal: Sequence[Fact], layout: Layout) -> None:
    claims: dict[str, Fact] = {}
    for fact in goal:
        room = [f"room on {fact[2]}"] if fact[0] == "on" and fact[2] in layout.objects else []
        for claim in (variable(fact), *room):
            if (other := claims.setdefault(claim, fact)) != fact:
                raise InvalidPlan(f"`{' '.join(other)}` and `{' '.join(fact)}` cannot both hold. Remove one of them.")


class _Planner:
    def __init__(self, state: State, kinds: Kinds, failed: Collection[Skill]) -> None:
        self.state, self._kinds, self._failed = state, kinds, failed
        self.skills: list[Skill] = []
        self._underway: list[Fact] = []

    def next_goal(self, pending: Sequence[Fact]) -> Fact:
        """The first that waits for no other, and if possible one that nothing is in the way of."""
        layout, subjects = self.state.layout, {fact[1] for fact in pending}
        moving = subjects & layout.objects.keys()

        def waits(fact: Fact) -> bool:
            if len(fact) > 2:  # a stack is built from the bottom
                return layout.owner(fact[2]) in moving
            # Doors are set once everything is in its place, and drawers from the bottom up.
            lower = (name for name in subjects if fact[1] in layout.parts[name].under)
            return fact[0] in ("open", "close") and (bool(moving) or any(lower))

        if not (ready := [fact for fact in pending if not waits(fact)]):
            raise InvalidPlan("the goal has objects that stand on each other in a circle. Remove one of its parts.")
        # A drawer is filled while it is open, as the next one may need it closed.
        ready.sort(key=lambda fact: not self.state.holds(("open", fact[-1])))
        ready.sort(key=lambda fact: bool(self._failed) and self._has_failed(self._move(fact)))
        covered = layout.objects.keys() & map(self.state.support, moving)
        return next((fact for fact in ready if covered.isdisjoint(fact[1:])), ready[0])

    def achieve(self, fact: Fact) -> None:
        if self.state.holds(fact):
            return
        if fact in self._underway:
            raise InvalidPlan(f"`{' '.join(fact)}` needs itself first.")
        self._underway.append(fact)
        move = self._move(fact)
        self.make_way(move)
        for skill in move:
            self.state.set(skill.effect)
        self.skills += move
        self._underway.pop()

    def make_way(self, move: Sequence[Skill]) -> None:
        if not any(self._obstacles(move)):
            return
        state, planned = self.state.copy(), len(self.skills)
        if self._remove_obstacles(move):
            return
        if move[0].picks:  # where it is and where it goes cannot both be open: start again, and set it down between
            self.state, self.skills = state, self.skills[:planned]
            self.achieve(("on", move[0].subject, TABLE))
        if not self._remove_obstacles(move):
            raise InvalidPlan(f"the preconditions of `{move[-1]}` undo each other.")

    def _remove_obstacles(self, move: Sequence[Skill]) -> bool:
        for _ in range(_PASSES):
            blocked = False
            for skill, obstacle in self._obstacles(move):
                if obstacle.remedy is None:
                    raise InvalidPlan(f"`{skill}` {obstacle.reason}.")
                self.achieve(obstacle.remedy)
                blocked = True
            if not blocked:
                return True
        return False

    def _obstacles(self, move: Sequence[Skill]) -> Iterator[tuple[Skill, Obstacle]]:
        for skill in move:
            for need in skill.needs:
                while need[0] != "holding" and (obstacle := self.state.obstacle(skill, need)):
                    yield skill, obstacle

    def _move(self, fact: Fact) -> list[Skill]:
        layout = self.state.layout
        moves = [
            [make_skill(KINDS["pick"], layout, skill.subject), skill] if skill.carried else [skill]
            for skill in achievers(fact, layout, self._kinds)
        ]
        if not moves:
            raise InvalidPlan(f"no skill achieves `{' '.join(fact)}`.")
        return min(moves, key=self._has_failed)

    def _has_failed(self, move: Sequence[Skill]) -> bool:
        return any(skill in self._failed for skill in move)
