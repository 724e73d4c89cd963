"""A task's skills: read from its orders and checked, or planned from its goal."""

from collections.abc import Sequence

from lilo.errors import InputError, choose, unknown
from lilo.tasks.catalog import ARENAS
from lilo.tasks.names import PLANNED
from lilo.tasks.task import Task
from orchestrator.planner import plan
from orchestrator.state import InvalidPlan
from orchestrator.symbolic import check, lasting
from skills.builtin import KINDS, Kinds, Pick, Place, make_skill
from skills.kinds import Skill, SkillKind
from skills.layout import Fact, Layout
from stella.faults import at, marked


def parse_skill(text: str, layout: Layout, kinds: Kinds = KINDS) -> Skill:
    verb, *names = text.lower().split() or [""]
    kind = kinds[choose("skill", verb, kinds)]
    _check_arguments(verb, names, [kind], layout)
    return make_skill(kind, layout, *names)


def skills_of(task: Task, order: str, kinds: Kinds = KINDS) -> list[Skill]:
    skills = []
    for number, text in enumerate(task.orders[order], 1):
        try:
            skills.append(parse_skill(text, task.layout, kinds))
        except InputError as error:
            fault = InputError(f"step {number} ({text[:100]!r}): {error}")
            raise marked(fault, "orders", order, number - 1) from None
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
    for index, fact in enumerate(task.goal_facts):
        with at("goal", index):
            _check_fact(fact, task.layout, kinds)
    if not task.orders:
        try:
            steps = list(map(str, plan([*dict.fromkeys(task.goal_facts)], task.state(), kinds)))
        except InvalidPlan as error:
            raise marked(InputError(f"There is no plan: {error}"), "goal") from None
        task = task.model_copy(update={"orders": {PLANNED: steps}})
    derived, first = not task.goal, next(iter(task.orders))
    for order in task.orders:
        skills = skills_of(task, order, kinds)
        with at("orders", order):
            ends = _checked_outcome(task, skills)
            if derived and order == first:
                task = task.model_copy(update={"goal": list(map(" ".join, ends))})
            if derived and set(ends) != set(task.goal_facts):
                raise InputError(f"Orders {first!r} and {order!r} end differently. Put them in separate tasks.")
            if missing := unmet(task, skills):
                raise InputError(f"It does not reach `{' '.join(missing[0])}`. Add the steps for it.")
    return task


def _checked_outcome(task: Task, skills: Sequence[Skill]) -> list[Fact]:
    if not ARENAS[task.arena].zoned and any(skill.target in task.areas for skill in skills):
        raise InputError("LIBERO's zones lie under this arena's table, so nothing can go there. Use another arena.")
    try:
        return outcome(task, skills)
    except InvalidPlan as error:
        raise InputError(str(error)) from None


def _check_fact(fact: Fact, layout: Layout, kinds: Kinds) -> None:
    predicate, *names = fact or [""]
    try:
        choose("predicate", predicate, {kind.predicate for kind in kinds.values()} - {"holding"})
        _check_arguments(predicate, names, [kind for kind in kinds.values() if kind.predicate == predicate], layout)
    except InputError as error:
        raise InputError(f"In `{' '.join(fact)[:100]}`: {error}") from None


def _check_arguments(word: str, names: Sequence[str], kinds: Sequence[SkillKind], layout: Layout) -> None:
    """Refuse a subject and a target that none of `kinds` takes."""
    takes_target = kinds[0].targets(layout) is not None
    if len(names) != 1 + takes_target:
        raise InputError(f"Write `{word} OBJECT{' TARGET' * takes_target}`.")
    subject, *target = names
    able = [kind for kind in kinds if subject in kind.subjects(layout)]
    targets = {name for kind in able for name in kind.targets(layout) or ()} - {subject}
    if able and targets.issuperset(target):
        return
    grasped = any(isinstance(kind, Pick | Place) for kind in kinds)
    if grasped and subject in layout.flat and all(name in layout.parts for name in target):
        raise InputError(f"{subject} is too flat to grasp. Push it to a zone.")
    choose("object", subject, {name for kind in kinds for name in kind.subjects(layout)}, layout.parts)
    raise unknown("target", target[0], targets, layout.parts)
