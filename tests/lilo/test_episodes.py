"""Whole episodes with the teacher. Those that share a scene are neighbours, as only the latest scene is kept."""

import pytest

import lilo
from orchestrator.machine import BUDGET
from perception.poses import shifted
from skills.failures import Cause
from skills.relations import is_in


def taught(task, **options):
    return lilo.run(task, policy="teacher", **options)


def verbs(steps):
    return " ".join(step.split()[0] for step in steps)


@pytest.mark.parametrize(
    ("task", "skills"),
    [
        ("libero-goal.open-the-top-drawer-and-put-the-bowl-inside", "open pick place_in"),
        ("libero-goal.turn-on-the-stove", "turn_on"),
        ("libero-goal.push-the-plate-to-the-front-of-the-stove", "push"),
        ("libero-90.kitchen-scene7-open-the-microwave", "open"),
        ("libero-90.kitchen-scene6-close-the-microwave", "close"),
        ("libero-90.kitchen-scene9-put-the-frying-pan-on-the-cabinet-shelf", "pick place_in"),
        ("libero-90.kitchen-scene9-put-the-frying-pan-under-the-cabinet-shelf", "pick place_under"),
    ],
)
def test_each_family_of_skill_meets_liberos_own_goal(task, skills):
    episode = taught(task)
    assert verbs(episode.skills) == skills
    assert episode.reaches >= len(episode.skills)
    assert episode.strict_success, episode.failures


def test_the_example_bddl_file_is_done(examples):
    episode = taught(examples / "snack.bddl")
    assert verbs(episode.skills) == "pick place_on open pick place_in close"
    assert episode.strict_success, episode.failures


def test_the_example_kind_of_skill_is_planned_and_taught_with_a_place_beside(examples, monkeypatch):
    monkeypatch.chdir(examples)
    episode = lilo.run("tidy-desk.yaml", policy="teacher", skills=["own_skill:STRAIGHTEN"])
    assert verbs(episode.skills) == "straighten pick place_beside"
    assert episode.reaches >= 3
    assert episode.strict_success, episode.failures


def test_the_example_task_is_done_at_the_first_attempt(examples):
    episode = taught(examples / "breakfast.yaml", order="mug-first")
    assert episode.skills[0] == "pick porcelain_mug_1"
    assert (episode.strict_success, episode.failures, episode.faults) == (True, [], [])


@pytest.mark.parametrize(
    ("kind", "cause"), [("drop", Cause.DROPPED), ("nudge", Cause.NOT_VERIFIED), ("undo", Cause.UNDONE)]
)
def test_a_disturbance_is_recorded_noticed_and_repaired(examples, kind, cause):
    episode = taught(examples / "breakfast.yaml", disturb=kind)
    (fault,) = episode.faults
    assert (fault.kind, fault.object) == (kind, episode.skills[fault.position].split()[1])
    assert (episode.failures[0].position, episode.failures[0].cause) == (fault.position, cause)
    assert episode.strict_success, episode.failures
    assert not taught(examples / "breakfast.yaml", disturb=kind, ablate="recovery").strict_success


def test_pose_noise_misleads_each_attempt_and_repeats_with_its_seed(examples):
    calm, noisy, again = (taught(examples / "breakfast.yaml", disturb=kind) for kind in (None, *["pose-noise"] * 2))
    assert {fault.object for fault in noisy.faults} == {"butter_1", "basket_1", "porcelain_mug_1", "plate_1"}
    assert len(noisy.faults) >= noisy.reaches
    assert noisy.control_steps != calm.control_steps
    assert noisy.model_dump(exclude={"seconds"}) == again.model_dump(exclude={"seconds"})
    assert noisy.strict_success, noisy.failures


class Beckon(lilo.SkillKind):
    """Waves at an object from too far away for the arm, in the hope that it will get into the basket."""

    def targets(self, layout):
        return layout.serving("place_in")

    def achieved(self, skill, scene):
        return is_in(scene, skill.subject, skill.target)

    def waypoints(self, skill, situation):
        return [[(shifted(situation.gripper.pose, [1, 0, height]), -1) for height in (0.2, 0.1, 0.2)]]


def test_a_skill_that_spends_its_attempts_is_replaced_by_another_way_to_the_goal(examples, tmp_path):
    scene, _ = (examples / "breakfast.yaml").read_text().split("orders:")
    (task := tmp_path / "hopeful.yaml").write_text(scene + "orders: {only: [beckon butter_1 basket_1_contain_region]}")
    stuck, replanned = (taught(task, skills=[Beckon("beckon", "in")], replans=replans) for replans in (0, 1))
    assert [failure.cause for failure in stuck.failures] == [Cause.UNREACHABLE] * BUDGET
    assert (stuck.replans, stuck.strict_success) == ([], False)
    assert replanned.replans == [["pick butter_1", "place_in butter_1 basket_1_contain_region"]]
    assert (replanned.success, replanned.strict_success) == (False, True)
