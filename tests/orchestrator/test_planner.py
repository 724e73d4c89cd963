from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.planner import plan
from orchestrator.state import InvalidPlan
from orchestrator.symbolic import check


@settings(max_examples=400)
@given(st.integers(0, 20), st.integers(1, 20), st.floats(0.3, 1), st.integers())
def test_a_goal_that_some_sequence_reaches_gets_a_valid_plan_that_reaches_it(pantry, before, moves, share, seed):
    _, start = pantry.wander(pantry.state(), before, seed)
    _, end = pantry.wander(start, moves, seed + 1)
    goal = Random(seed).sample(end.facts, round(share * len(end.facts)))
    skills = plan(goal, start)
    check(skills, start)
    assert all(map(start.holds, goal))
    assert plan(goal, start) == []


@pytest.mark.parametrize(
    ("start", "goal", "moves"),
    [
        ("", "close top, in butter top", "open top, place_in butter top, close top"),
        ("", "close door, in cup oven", "open door, place_in cup oven, close door"),
        ("in butter middle", "in butter inside", "open middle, place_in butter inside"),
        ("open top", "in butter bottom", "close top, open bottom, place_in butter bottom"),
        ("", "open top, open bottom", "open bottom, open top"),
        ("", "on box cup, on cup bowl, on bowl plate", "place_on bowl plate, place_on cup bowl, place_on box cup"),
        ("on cup bowl", "in bowl inside", "place_on cup table, place_in bowl inside"),
        ("on cup plate", "on bowl plate", "place_on cup table, place_on bowl plate"),
        ("on cup plate", "on bowl plate, in cup inside", "place_in cup inside, place_on bowl plate"),
        ("on cup bowl", "on bowl cup", "place_on cup table, place_on bowl cup"),
        ("", "beside cup plate, on plate corner", "push plate corner, place_beside cup plate"),
        (
            "open bottom",
            "in cup top, in box bottom, in butter top",
            "place_in box bottom, open top, place_in cup top, place_in butter top",
        ),
        ("turnon stove", "turnon stove, on box roof", "place_on box roof"),
        (
            "in butter top, open top",
            "in butter bottom",
            "place_on butter table, close top, open bottom, place_in butter bottom",
        ),
    ],
)
def test_the_plan_has_the_steps_that_the_goal_leaves_unsaid_and_no_others(pantry, start, goal, moves):
    assert list(map(str, plan(pantry.facts(goal), pantry.state(start)))) == list(map(str, pantry.skills(moves)))


@pytest.mark.parametrize(
    ("start", "goal", "message"),
    [
        ("", "open top, close top", "cannot both hold"),
        ("", "on cup plate, in cup inside", "cannot both hold"),
        ("", "on cup plate, on bowl plate", "cannot both hold"),
        ("", "on cup bowl, on bowl cup", "in a circle"),
        ("", "in basket inside", "in a circle"),
        ("", "in plate inside", "no skill achieves `in plate_1 basket_1_contain_region`"),
        ("on plate roof", "on plate corner", "needs plate_1 on the table, but it is at .*top_side and too flat"),
    ],
)
def test_an_impossible_goal_is_explained(pantry, start, goal, message):
    with pytest.raises(InvalidPlan, match=message):
        plan(pantry.facts(goal), pantry.state(start))


def test_a_skill_that_failed_is_replaced_or_else_put_off(pantry):
    goal, state = pantry.facts("on cup corner, turnon stove"), pantry.state()
    first = plan(goal, state)
    assert first == pantry.skills("place_on cup corner, turn_on stove")
    assert plan(goal, state, failed=first[:1]) == pantry.skills("push cup corner, turn_on stove")
    goal = pantry.facts("in cup inside, turnon stove")
    assert plan(goal, state, failed=first[:1]) == pantry.skills("turn_on stove, place_in cup inside")


@pytest.mark.parametrize(
    ("start", "moves", "message"),
    [
        (
            "open top",
            "close top, place_in bowl top",
            "step 3 .* places akita_black_bowl_1 in a drawer that step 1 closed",
        ),
        ("", "place_in bowl top", "step 2 .* a drawer that is not open"),
        ("", "place_in bowl oven", "step 2 .* a microwave that is not open"),
        ("open top", "place_in bowl top, close top, place_in bowl inside", "step 4 .* a drawer that step 3 closed"),
        ("open top", "place_in bowl top, close top, place_on cup bowl", "places white_bowl_1 in .* step 3 closed"),
        ("on cup bowl", "place_in bowl inside", "step 1 .* covered: white_bowl_1 starts on it"),
        ("", "place_on cup bowl, place_in bowl inside", "step 3 .* covered: step 2 put white_bowl_1 on it"),
        ("on cup plate", "place_on bowl plate", "no room for akita_black_bowl_1: white_bowl_1 starts on it"),
        ("", "open top, open bottom", "step 2 .* has to reach under .*top_region, which step 1 opened"),
        ("in bowl inside", "place_on basket bowl", "places basket_1 on something that it carries"),
        ("on cup roof", "push cup corner", "needs white_bowl_1 on the table"),
        ("", "pick cup, open top", "step 2 .* while the gripper holds white_bowl_1"),
        ("", "pick cup", "leaves white_bowl_1 in the gripper"),
    ],
)
def test_a_bad_sequence_is_explained(pantry, start, moves, message):
    with pytest.raises(InvalidPlan, match=message):
        check(pantry.skills(moves), pantry.state(start))
