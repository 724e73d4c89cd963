from collections import Counter
from contextlib import suppress
from itertools import combinations, permutations
from math import factorial
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lilo.tasks.catalog import make_layout
from lilo.tasks.sequences import skills_of
from orchestrator.orderings import Orderings
from orchestrator.planner import plan
from orchestrator.state import InvalidPlan, State
from orchestrator.symbolic import Move, check


def constrained(size, edges):
    """Moves 0, 1, ... of which the first of each edge comes before the second."""
    return [Move((i,), frozenset(str(a) for a, b in edges if b == i), frozenset({str(i)})) for i in range(size)]


def listed(orderings):
    return [tuple(orderings[index]) for index in range(orderings.count)]


@settings(max_examples=300)
@given(st.integers(0, 12), st.integers(2, 7), st.integers())
def test_every_ordering_of_a_valid_plan_is_valid_and_ends_the_same(pantry, before, moves, seed):
    _, start = pantry.wander(pantry.state(), before, seed)
    skills, end = pantry.wander(start, moves, seed + 1)
    for ordering in Orderings(check(skills, start.copy())).sample(20, seed):
        check(ordering, state := start.copy())
        assert Counter(ordering) == Counter(skills)
        assert set(state.facts) == set(end.facts)


@settings(max_examples=200)
@given(st.integers(0, 6), st.floats(0, 0.7), st.integers())
def test_the_orderings_are_exactly_those_that_brute_force_finds(size, density, seed):
    random = Random(seed)
    edges = [pair for pair in combinations(range(size), 2) if random.random() < density]
    valid = [order for order in permutations(range(size)) if all(order.index(a) < order.index(b) for a, b in edges)]
    orderings = Orderings(constrained(size, edges))
    assert sorted(listed(orderings)) == valid
    assert sorted(map(tuple, orderings.sample(1000, seed))) == valid


def test_a_real_task_loses_none_of_the_orders_that_pass_the_check(kitchen_task):
    moves, valid = check(skills_of(kitchen_task, "original"), kitchen_task.state()), set()
    for order in permutations(moves):
        with suppress(InvalidPlan):
            check(skills := [skill for move in order for skill in move.skills], kitchen_task.state())
            valid.add(tuple(skills))
    assert set(listed(Orderings(moves))) == valid
    assert len(valid) == 60


def test_each_ordering_is_drawn_as_often_as_any_other():
    """Choosing among the moves that can come next would put the lone move first half the time, not a fifth."""
    orderings = Orderings(constrained(5, [(0, 1), (1, 2), (2, 3)]))
    draws = Counter(tuple(orderings.sample(1, seed)[0]) for seed in range(1000))
    assert list(draws.values()) == pytest.approx([200] * 5, abs=45)


def test_two_hundred_skills_are_counted_and_sampled_without_listing_them():
    names, drawer = [f"butter_{index}" for index in range(100)], "wooden_cabinet_1_top_region"
    state = State(make_layout([*names, "wooden_cabinet_1"], []))
    orderings = Orderings(check(plan([("close", drawer), *(("in", name, drawer) for name in names)], state), state))
    assert orderings.count == factorial(100)
    first, second = orderings.sample(2, seed=0)
    assert first != second
    assert (first[0].effect, first[-1].effect) == (("open", drawer), ("close", drawer))
    assert orderings.sample(1, seed=0) == [first]


@pytest.mark.parametrize(("half", "strides"), [(30, [0, 1, 7]), (500, [0, 1])], ids=["wide", "deep"])
def test_a_plan_too_tangled_to_count_is_refused(half, strides):
    edges = [(first, half + (first + stride) % half) for first in range(half) for stride in strides]
    with pytest.raises(InvalidPlan, match="too many ways to reorder"):
        Orderings(constrained(2 * half, edges))
