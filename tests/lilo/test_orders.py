import pytest

from lilo import InputError
from lilo.tasks.library import find_task
from lilo.tasks.orders import many_orders, one_order
from lilo.tasks.sequences import skills_of, unmet


@pytest.mark.parametrize(
    ("wanted", "count"), [("published", 3), ("all", 60), ("7", 7), ("500", 60), ("reorder-2, random", 2)]
)
def test_orders_are_different_and_reach_the_goal(kitchen_task, wanted, count):
    orders = many_orders("kitchen", kitchen_task, wanted, seed=0).values()
    assert len(set(map(tuple, orders))) == len(orders) == count
    assert not any(unmet(kitchen_task, skills) for skills in orders)


def test_one_order_is_the_first_or_follows_the_seed(kitchen_task):
    assert one_order("kitchen", kitchen_task, None, 0) == ("original", skills_of(kitchen_task, "original"))
    first, again, other = (one_order("kitchen", kitchen_task, "random", seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("wanted", "message"),
    [("all", "over 5040 valid orders"), ("0", "Ask for 1 to 5040"), ("orignal", "Nearest valid names: original")],
)
def test_orders_that_cannot_be_run_are_refused(wanted, message):
    with pytest.raises(InputError, match=message):
        many_orders(*find_task("organize-table"), wanted, seed=0)
