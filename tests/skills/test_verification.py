from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.boxes import NO_BOXES, make_boxes
from perception.poses import UP, make_pose
from perception.scene import Body, Joint, Scene
from robots.interface import GripperState, Hand
from skills.builtin import KINDS
from skills.kinds import Skill
from skills.relations import CENTRED
from skills.situation import Situation
from skills.verification import AUTOMATIC, Verdict, Verification, effect
from skills.viewpoints import viewpoints

PLACE, OPEN = Skill(KINDS["place_on"], "cup", "plate", ""), Skill(KINDS["open"], "drawer", None, "")
DOT = make_boxes([0, 0, 0], 0.001)


def seen(offset=0.0, position=0.0, error=0.0, **cup):
    """A cup that stands `offset` from the middle of a plate, and a drawer that is open beyond 0.1."""

    def block(centre, half_size):
        return Body(make_pose(centre), make_boxes(centre, half_size), 0, True, error=error)

    bodies = {"plate": block([0, 0, 0], [0.1, 0.1, 0.01]), "cup": replace(block([offset, 0, 0.03], 0.02), **cup)}
    joints = {"drawer": Joint("plate", True, UP, UP, position, {"open": (0.1, np.inf)}, np.ones(1, bool), error)}
    gripper = GripperState(make_pose(UP), np.zeros(6), 0.08, 0.08)
    return Situation(Scene(bodies, {}, joints, NO_BOXES), gripper, Hand(DOT, (DOT, DOT), 0.08))


@given(st.floats(0, 0.06), st.floats(0, 0.2), st.floats(1e-4, 0.003), st.floats(-0.99, 0.99))
def test_a_sure_answer_is_true_of_every_scene_within_the_error(offset, position, error, share):
    estimate, truth = seen(offset, position, error), seen(offset + share * error, position + share * error)
    for skill in (PLACE, OPEN):
        verdict, true_verdict = (AUTOMATIC.verdict(skill, each, each) for each in (estimate, truth))
        assert true_verdict is not Verdict.UNSURE and verdict in (true_verdict, Verdict.UNSURE)
        assert AUTOMATIC.passes(skill, estimate, estimate) == (verdict is Verdict.YES)


@pytest.mark.parametrize(
    ("now", "verdict"),
    [
        (seen(0.02, error=0.002), Verdict.YES),
        (seen(0.04, error=0.002), Verdict.NO),
        (seen(CENTRED - 0.001, error=0.002), Verdict.UNSURE),
        (seen(error=0.002, confidence=0.3), Verdict.UNSURE),
        (seen(0.04, error=0.002, confidence=0.3), Verdict.UNSURE),
        (seen(error=0.002, speed=0.1), Verdict.UNSURE),
        (seen(speed=0.1), Verdict.NO),
    ],
)
def test_the_three_answers(now, verdict):
    assert AUTOMATIC.verdict(PLACE, now, now) is verdict


def test_the_effect_on_an_object_that_is_lost_neither_holds_nor_is_undone():
    assert effect(PLACE, seen(confidence=0).scene) is effect(PLACE, seen(0.5, confidence=0).scene) is Verdict.UNSURE


@pytest.mark.parametrize("word", [True, False])
def test_the_operator_is_asked_only_after_every_look_was_unsure(word):
    asked, unsure = [], seen(confidence=0)
    assisted = Verification(operator=lambda skill: asked.append(skill) or word)
    looks = iter([unsure, seen(), unsure])
    assert assisted.decide(PLACE, unsure, looks) is Verdict.YES and not asked and next(looks) is unsure
    assert assisted.decide(PLACE, unsure, [unsure, unsure]) is (Verdict.YES if word else Verdict.NO) and asked == [
        PLACE
    ]
    assert AUTOMATIC.decide(PLACE, unsure, [unsure, unsure]) is Verdict.UNSURE


def test_with_no_verifier_the_operator_alone_decides():
    alone = Verification(None, lambda skill: False)
    assert alone.decide(PLACE, seen(), [seen()]) is Verdict.NO and not alone.passes(PLACE, seen(), seen())


@pytest.mark.parametrize(("aside", "width", "held"), [(0, 0.06, True), (0.0035, 0.06, True), (0.004, 0.05, False)])
def test_fingers_that_were_pushed_aside_together_still_hold(aside, width, held):
    fingers = tuple(make_boxes([side * 0.005, 0, 0], 0.005) for side in (-1, 1))
    can = Body(make_pose(), make_boxes([aside, 0, 0], width / 2), 0, True)
    gripper = GripperState(np.eye(4), np.zeros(6), 0.06, 0)
    assert Situation(Scene({"can": can}, {}, {}, NO_BOXES), gripper, Hand(DOT, fingers, 0.08)).holds("can") is held


def test_another_look_at_a_drawer_is_from_over_its_front():
    cabinet = Body(make_pose(), make_boxes([0, 0, 0], 0.1), 0, False)
    drawer = Joint("cabinet", True, UP, np.array([0, 1, 0]), 0, {"open": (-np.inf, -0.1)}, np.ones(1, bool), 0.02)
    now = replace(seen(), scene=Scene({"cabinet": cabinet}, {}, {"drawer": drawer}, NO_BOXES))
    assert viewpoints(OPEN, now)[0].poses[0, :2, 3] == pytest.approx([0, -0.1])
