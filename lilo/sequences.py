"""A task's skills: read from its orders and checked, or planned from its goal."""

from collections.abc import Sequence

from lilo.errors import InputError, choose, unknown
from lilo.task import Task
from orchestrator.planner import achievers, plan
from orchestrator.state import InvalidPlan
from orchestrator.symbolic import check, lasting
from skills.builtin import KINDS, Kinds, make_skill
from skills.kinds import Skill
from skills.layout import Fact, Layout

PLANNED = "planned"


def parse_skill(text: str, layout: Layout, kinds: Kinds = KINDS) -> Skill:
    verb, *names = text.split() or [""]
    kind = kinds[choose("skill", verb, kinds)]
    subjects, targets = kind.subjects(layout), kind.targets(layout)
    if len(names) != 1 + (targets is not None):
        raise InputError(f"Write `{verb} OBJECT{' TARGET' * (targets is not None)}`.")
    if names[0] in layout.flat and names[0] not in subjects:
        raise InputError(f"{names[0]} is too flat to grasp. Push it to a zone.")
    choose(f"object to {verb}", names[0], subjects)
    if targets is not None and (names[1] not in targets or names[1] == names[0]):
        raise unknown(f"target for {verb}", names[1], [name for name in targets if name != names[0]])
    return make_skill(kind, layout, *names)


def skills_of(task: Task, order: str, kinds: Kinds = KINDS) -> list[Skill]:
    skills = []
    for number, text in enumerate(task.orders[order], 1):
        try:
            skills.append(parse_skill(text, task.layout, kinds))
        except InputError as error:
            raise InputError(f"In order {order!r}, step {number} ({text[:100]!r}): {error}") from None
    return skills


def outcome(task: Task, skills: Sequence[Skill]) -> list[Fact]:
    """What valid skills leave behind: the last thing done to each object and joint. Else `InvalidPlan`."""
    check(skills, task.state())
    return [skills[position].effect for position in lasting(skills, task.layout)]


def unmet(task: Task, skills: Sequence[Skill]) -> list[Fact]:
    """The parts of the task's goal that valid skills leave undone."""
    check(skills, state := task.state())
    return [fact for fact in task.goal_facts if not state.holds(fact)]


def complete(task: Task, kinds: Kinds = KINDS) -> Task:
    """The task with both a goal and orders, either derived from the other, and all of them checked."""
    if not task.goal and not any(task.orders.values()):
        raise InputError("Give a `goal`, or `orders` with at least one skill.")
    for fact in task.goal_facts:
        _check_fact(fact, task.layout, kinds)
    if not task.orders:
        try:
            steps = list(map(str, plan(task.goal_facts, task.state(), kinds)))
        except InvalidPlan as error:
            raise InputError(f"There is no plan: {error}") from None
        return task.model_copy(update={"orders": {PLANNED: steps}})
    derived, first = not task.goal, next(iter(task.orders))
    for order in task.orders:
        skills = skills_of(task, order, kinds)
        try:
            ends = outcome(task, skills)
        except InvalidPlan as error:
            raise InputError(f"In order {order!r}, {error}") from None
        if derived and order == first:
            task = task.model_copy(update={"goal": list(map(" ".join, ends))})
        if derived and set(ends) != set(task.goal_facts):
            raise InputError(f"Orders {first!r} and {order!r} end differently. Put them in separate tasks.")
        if missing := unmet(task, skills):
            raise InputError(f"Order {order!r} does not reach `{' '.join(missing[0])}`. Add the steps for it.")
    return task


def _check_fact(fact: Fact, layout: Layout, kinds: Kinds) -> None:
    if len(fact) > 1 and fact[0] != "holding" and fact[1] not in fact[2:] and achievers(fact, layout, kinds):
        return
    try:
        predicates = {kind.predicate for kind in kinds.values()} - {"holding"}
        predicate = choose("predicate", "".join(fact[:1]), predicates)
        matching = [kind for kind in kinds.values() if kind.predicate == predicate]
        takes_target = matching[0].targets(layout) is not None
        if len(fact) != 2 + takes_target:
            raise InputError(f"Write `{predicate} OBJECT{' TARGET' * takes_target}`.")
        choose("object", fact[1], {name for kind in matching for name in kind.subjects(layout)})
        able = [kind for kind in matching if fact[1] in kind.subjects(layout)]
        raise unknown("target", fact[2], {name for kind in able for name in kind.targets(layout) or ()} - {fact[1]})
    except InputError as error:
        raise InputError(f"In the goal `{' '.join(fact)[:100]}`: {error}") from None
