import numpy as np
import pytest

from lilo.episodes.episode import play
from lilo.records import Trial
from lilo.reports.summary import summarise
from lilo.tasks.sequences import parse_skill
from orchestrator.machine import BUDGET
from skills.executor import Executor
from skills.failures import AttemptFailed, Cause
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
    def run(policy, steps):
        skills = [parse_skill(step, kitchen_task.layout) for step in steps]
        return play(Trial("kitchen", kitchen_task, "part", skills), policy, policy)[0]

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
    assert [(each.position, each.passed, each.backtracked) for each in episode.attempts] == [
        (0, True, False),
        (1, False, True),
        (0, True, False),
        (1, True, False),
    ]
    summary = summarise([episode])
    assert (summary["recovery_trigger_rate"], summary["recovery_resolution_rate"]) == (0.5, 1)


def test_a_skill_that_never_works_ends_the_episode_with_its_progress(episode_of):
    def freeze_on_cheese(observation, action):
        if "cheese" in observation.instruction:
            action[:] = -np.eye(7)[6]

    steps = [*BOWL, "pick cream_cheese_1", "place_in cream_cheese_1 basket_1_contain_region"]
    episode = episode_of(Flawed(freeze_on_cheese), steps)
    assert (episode.success, episode.progress, len(episode.failures)) == (False, 0.5, BUDGET)


def test_a_reach_that_hits_something_is_counted(episode_of, monkeypatch):
    follow = Reacher._follow

    def dive_first(reacher, poses, grip):
        for direction in [-1.0] * 30 + [1.0] * 20:
            reacher._robot.step(np.array([0, 0, direction, 0, 0, 0, grip]))
        monkeypatch.setattr(Reacher, "_follow", follow)
        follow(reacher, poses, grip)

    monkeypatch.setattr(Reacher, "_follow", dive_first)
    assert episode_of(Teacher(), BOWL).touching_reaches == 1


def test_a_failed_attempt_whose_result_turns_out_to_hold_counts_as_resolved(episode_of, monkeypatch):
    def doubt_places(executor, skill):
        if skill.carried:
            raise AttemptFailed(Cause.NOT_VERIFIED)

    monkeypatch.setattr(Executor, "verify", doubt_places)
    summary = summarise([episode_of(Teacher(), BOWL)])
    assert (summary["recovery_trigger_rate"], summary["recovery_resolution_rate"]) == (0.5, 1)
