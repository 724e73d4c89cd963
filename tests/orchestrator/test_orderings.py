from itertools import combinations, permutations
from math import factorial
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.orderings import Orderings
from orchestrator.symbolic import Facts, InvalidPlan, Move, check
from skills.kinds import Kind, Skill

THINGS = ["bowl", "cup", "lid", "plate"]
OWNERS = {name: name for name in THINGS} | {"top": "cabinet", "bottom": "cabinet", "inside": "basket"}
FACTS = Facts(OWNERS, supports={"lid": "plate"}, shut={"top"})


def plan(*moves):
    """ "cup>plate" is a pick and a place; a bare name closes a drawer."""
    skills = []
    for move in moves:
        subject, _, target = move.partition(">")
        if target:
            kind = Kind.PLACE_ON if target in THINGS else Kind.PLACE_IN
            skills += [Skill(Kind.PICK, subject, None, ""), Skill(kind, subject, target, "")]
        else:
            skills.append(Skill(Kind.CLOSE, subject, None, ""))
    return skills


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        (["bottom", "bowl>bottom"], "step 3 .* places bowl in a drawer that step 1 closed"),
        (["bowl>top"], "a drawer that is closed at the start"),
        (["bowl>bottom", "bottom", "bowl>inside"], "step 4 .* picks from a drawer that step 3 closed"),
        (["bowl>bottom", "bottom", "cup>bowl"], "places cup in a drawer that step 3 closed"),
        (["plate>inside"], "covered: lid starts on it"),
        (["cup>bowl", "bowl>inside"], "covered: step 2 put cup on it"),
        (["cup>plate"], "no room: lid starts on it"),
    ],
)
def test_a_bad_sequence_is_explained(moves, message):
    with pytest.raises(InvalidPlan, match=message):
        check(plan(*moves), FACTS)


@given(st.integers())
def test_every_ordering_of_a_valid_plan_is_valid_and_ends_the_same(seed):
    random, moves = Random(seed), []
    for _ in range(20):
        move = random.choice(["bottom", *(f"{a}>{b}" for a in THINGS for b in [*THINGS, "bottom", "inside"] if a != b)])
        try:
            check(plan(*moves, move), FACTS)
        except InvalidPlan:
            continue
        moves = [*moves, move][:6]
    for skills in Orderings(check(plan(*moves), FACTS)).sample(30, seed):
        check(skills, FACTS)
        assert {skill.subject: skill for skill in skills} == {skill.subject: skill for skill in plan(*moves)}


@settings(max_examples=200)
@given(st.integers(1, 6), st.floats(0, 0.7), st.integers())
def test_the_orderings_are_exactly_those_that_brute_force_finds(size, density, seed):
    random = Random(seed)
    edges = [pair for pair in combinations(range(size), 2) if random.random() < density]
    moves = [Move((i,), frozenset(str(a) for a, b in edges if b == i), frozenset({str(i)})) for i in range(size)]
    valid = [
        list(order) for order in permutations(range(size)) if all(order.index(a) < order.index(b) for a, b in edges)
    ]
    orderings = Orderings(moves)
    assert sorted(orderings[index] for index in range(orderings.count)) == valid


def test_two_hundred_skills_are_counted_and_sampled_without_listing_them():
    names = [f"can{index}" for index in range(100)]
    facts = Facts(OWNERS | {name: name for name in names}, {}, ())
    orderings = Orderings(check(plan(*(f"{name}>bottom" for name in names), "bottom"), facts))
    assert orderings.count == factorial(100)
    first, second = orderings.sample(2, seed=0)
    assert first != second
    assert first[-1].kind is Kind.CLOSE
    assert orderings.sample(1, seed=0) == [first]
