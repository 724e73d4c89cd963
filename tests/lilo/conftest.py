import sys

import numpy as np
import pytest

import lilo
from lilo.cli import app as cli
from lilo.options import Options
from lilo.records import Attempt, Episode, Settings
from lilo.runs.folder import RunFolder
from lilo.tasks.library import find_task
from orchestrator.events import SkillFailed, Stage
from skills.failures import Cause

SHORT = """
version: 1
instruction: put the butter in the basket
arena: kitchen
objects:
  butter_1: {x: [-0.2, -0.1], y: [-0.15, -0.05]}
  basket_1: {x: [-0.15, -0.1], y: [0.15, 0.2]}
goal: [in butter_1 basket_1_contain_region]
"""
SKILLS = ["pick a_1", "place_in a_1 b_1", "pick c_1", "place_on c_1 d_1"]


@pytest.fixture(scope="session")
def short_task(tmp_path_factory):
    (path := tmp_path_factory.mktemp("tasks") / "short.yaml").write_text(SHORT)
    return path


@pytest.fixture
def in_process(tmp_path, monkeypatch, capsys):
    """Runs a `lilo` command line in this process, in an empty folder. Gives its status and what it printed."""

    def run(line):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["lilo", *line.split()])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, capsys.readouterr()

    return run


class Reference:
    """The teacher's run of the short task in this process, with a drop to recover from in each episode."""

    def __init__(self, task, folder):
        self.folder = folder
        self.summary = lilo.evaluate(task, policy="teacher", disturb="drop", trials=8, seed=3, out=folder)
        self.arguments = ["eval", task, "--policy", "teacher", "--disturb", "drop", "--trials", "8", "--seed", "3"]

    def check(self, other):
        """The records are the same but for their durations, and the trajectories are the same to the bit."""
        ours, theirs = RunFolder(self.folder), RunFolder(other)
        assert len((other / "episodes.jsonl").read_text().splitlines()) == self.summary["episodes"]
        for one, two in zip(ours.read().episodes, theirs.read().episodes, strict=True):
            assert one.model_dump(exclude={"seconds"}) == two.model_dump(exclude={"seconds"})
            assert np.array_equal(ours.trajectory(one).states, theirs.trajectory(two).states)


@pytest.fixture(scope="session")
def reference(short_task, tmp_path_factory):
    return Reference(short_task, tmp_path_factory.mktemp("reference"))


@pytest.fixture(scope="session")
def made_up():
    """An episode of four skills from its attempts: "0 1! 0 1" passes a pick, fails its place, and does both again."""

    def episode(story="0 1 2 3", trial=0, **fields):
        attempts = []
        for number, word in enumerate(story.split()):
            position, failed, start = int(word[0]), word.endswith("!"), 50 * number
            ending = {"passed": not failed, "cause": "not verified" if failed else None}
            attempts.append(Attempt(0, position, SKILLS[position], start, start + 50, start + 20, **ending))
            attempts[-1].backtracked = failed and position % 2 == 1
        failures = [SkillFailed(a.position, Stage.VERIFYING, Cause.NOT_VERIFIED) for a in attempts if a.cause]
        progress, steps = len({a.position for a in attempts if a.passed}) / len(SKILLS), 50 * len(attempts)
        usual = {"suite": "own tasks", "task": "chores", "order": "original", "trial": trial, "seed": trial}
        usual |= {"success": progress == 1, "progress": progress, "strict_success": progress == 1}
        usual |= {"first_attempt_success": not failures, "skills": SKILLS, "attempts": attempts, "failures": failures}
        usual |= {"control_steps": steps, "working_steps": steps, "step_limit": None, "seconds": 1}
        return Episode(**usual | fields)

    return episode


@pytest.fixture
def stored(tmp_path, short_task):
    """Saves records as a run, and gives its folder."""

    def store(name, records, instruction="do the chores"):
        task = find_task(short_task)[1].model_copy(update={"instruction": instruction})
        orders = {f"{each.task}/{each.order}": SKILLS for each in records}
        tasks, trials = {each.task: task for each in records}, 1 + max(each.trial for each in records)
        settings = Settings(Options().described(), tasks, orders, trials, None, {})
        with RunFolder(tmp_path / name).writing(settings) as run:
            for record in records:
                run.add(record, None)
        return run.path

    return store
