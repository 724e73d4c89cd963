"""What `--order` and `--orders` name."""

from lilo.errors import InputError, unknown
from lilo.tasks.sequences import skills_of
from lilo.tasks.task import RESERVED_ORDERS, Task
from orchestrator.orderings import Orderings
from orchestrator.state import InvalidPlan
from orchestrator.symbolic import check
from skills.builtin import KINDS, Kinds
from skills.kinds import Skill

MAX_ORDERS = 5040


def orderings(name: str, task: Task, kinds: Kinds = KINDS) -> Orderings:
    try:
        return Orderings(check(skills_of(task, next(iter(task.orders)), kinds), task.state()))
    except InvalidPlan as error:
        raise InputError(f"{name}: {error}") from None


def one_order(name: str, task: Task, wanted: str | None, seed: int, kinds: Kinds = KINDS) -> tuple[str, list[Skill]]:
    """An order's name and skills: the task's first, a named one, or "random"."""
    order = (wanted or "").lower() or next(iter(task.orders))
    if order == "random":
        return order, orderings(name, task, kinds).sample(1, seed)[0]
    if order not in task.orders:
        raise unknown(f"order of {name}", order, [*task.orders, "random"])
    return order, skills_of(task, order, kinds)


def many_orders(name: str, task: Task, wanted: str, seed: int, kinds: Kinds = KINDS) -> dict[str, list[Skill]]:
    """By name: the "published" orders, "all" valid ones, a number of random ones, or names with commas between."""
    wanted = wanted.strip().lower()
    if wanted == "published":
        return {order: skills_of(task, order, kinds) for order in task.orders}
    if wanted == "all":
        if (valid := orderings(name, task, kinds)).count > MAX_ORDERS:
            raise InputError(f"{name} has over {MAX_ORDERS} valid orders. Sample some, as in --orders 20.")
        return {f"valid-{index + 1}": valid[index] for index in range(valid.count)}
    if wanted.isdecimal():
        if len(wanted) > 9 or not 1 <= int(wanted) <= MAX_ORDERS:
            raise InputError(f"Ask for 1 to {MAX_ORDERS} random orders, not {wanted[:20]}.")
        sampled = orderings(name, task, kinds).sample(int(wanted), seed)
        return {f"random-{number}": skills for number, skills in enumerate(sampled, 1)}
    names = [order.strip() for order in wanted.split(",")]
    for order in names:
        if order not in task.orders and order != "random":
            raise unknown(f"order of {name}", order, [*task.orders, *RESERVED_ORDERS])
    return dict(one_order(name, task, order, seed, kinds) for order in names)
