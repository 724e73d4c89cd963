import numpy as np
import pytest

from lilo.episode import play, world_for
from lilo.records import Trial, summarise
from orchestrator.machine import BUDGET
from skills.reaching import Reacher
from skills.teacher.expert import Teacher


class Flawed(Teacher):
    """The teacher, except that `flaw(observation, action)` may spoil its actions."""

    def __init__(self, flaw):
        self._flaw = flaw

    def act(self, observation):
        action = super().act(observation)
        self._flaw(observation, action[0])
        return action


@pytest.fixture
def episode_of(kitchen_task):
    def run(policy, steps, **options):
        skills = list(map(kitchen_task.parse, steps))
        return play(Trial("kitchen", kitchen_task, "part", skills, **options), policy, policy)[0]

    return run


BOWL = ["pick akita_black_bowl_2", "place_on akita_black_bowl_2 plate_2"]


def test_passing_the_skills_is_not_enough_for_the_strict_score(episode_of):
    episode = episode_of(Teacher(), BOWL)  # two of the nine skills that the goal needs
    assert (episode.success, episode.first_attempt_success, episode.strict_success) == (True, True, False)
    assert (episode.reaches, episode.touching_reaches) == (2, 0)


def test_a_failed_place_is_recovered_by_picking_again(episode_of):
    attempts = []

    def drop_short_once(observation, action):
        if observation.instruction.startswith("place"):
            attempts.extend([observation] * (observation.step == 0))
            if len(attempts) == 1:
                action[:] = 0
                action[:3] = np.clip(30 * ([0.15, 0, 0.07] - observation.gripper.pose[:3, 3]), -1, 1)
                action[6] = 1 if observation.step < 25 else -1

    episode = episode_of(Flawed(drop_short_once), BOWL)
    assert [(failure.position, failure.cause) for failure in episode.failures] == [(1, "not verified")]
    assert (episode.success, episode.first_attempt_success, episode.reaches) == (True, False, 4)


def test_a_skill_that_never_works_ends_the_episode_with_its_progress(episode_of):
    def freeze_on_cheese(observation, action):
        if "cheese" in observation.instruction:
            action[:] = -np.eye(7)[6]

    steps = [*BOWL, "pick cream_cheese_1", "place_in cream_cheese_1 basket_1_contain_region"]
    episode = episode_of(Flawed(freeze_on_cheese), steps)
    assert (episode.success, episode.progress, len(episode.failures)) == (False, 0.5, BUDGET)

    perfect = episode.model_copy(update={"order": "other", "success": True, "progress": 1.0, "failures": []})
    summary = summarise([episode, perfect, perfect, perfect])
    assert (summary["episodes"], summary["success_rate"], summary["average_progress"]) == (4, 0.75, 0.875)
    assert summary["control_steps"] == 4 * episode.control_steps
    assert summary["failures"] == {"not verified": BUDGET}
    assert summary["configurations"]["kitchen/part"]["success_rate"] == 0


def test_a_reach_that_hits_something_is_counted(episode_of, monkeypatch):
    follow = Reacher._follow

    def dive_first(reacher, poses, grip):
        for direction in [-1.0] * 30 + [1.0] * 20:
            reacher._robot.step(np.array([0, 0, direction, 0, 0, 0, grip]))
        monkeypatch.setattr(Reacher, "_follow", follow)
        follow(reacher, poses, grip)

    monkeypatch.setattr(Reacher, "_follow", dive_first)
    assert episode_of(Teacher(), BOWL).touching_reaches == 1


@pytest.mark.parametrize(("disturb", "cause"), [("drop", "dropped"), ("nudge", "not verified"), ("undo", "undone")])
def test_a_disturbance_is_recorded_and_repaired_unless_recovery_is_ablated(episode_of, kitchen_task, disturb, cause):
    cheese = ["pick cream_cheese_1", "place_in cream_cheese_1 basket_1_contain_region"]
    episode = episode_of(Teacher(), cheese, disturb=disturb)
    assert [(fault.kind, fault.object) for fault in episode.faults] == [(disturb, "cream_cheese_1")]
    assert episode.failures[0].cause == cause
    assert episode.success
    assert world_for(kitchen_task)[0].env._eval_predicate(("in", "cream_cheese_1", "basket_1_contain_region"))

    episode_of(Teacher(), cheese, disturb=disturb, ablate="recovery")
    assert not world_for(kitchen_task)[0].env._eval_predicate(("in", "cream_cheese_1", "basket_1_contain_region"))
