"""Workers, resuming and faults."""

import errno
import gc
import hashlib
import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import psutil
import pytest

import lilo
from lilo.runs.folder import RunFolder
from lilo.runs.provenance import policy_hash
from orchestrator.machine import Orchestrator

FAULTY = """
import os, pathlib, signal
import numpy as np

class Policy:
    image_size = 0

    def act(self, observation):
        with open("calls", "a") as file:
            file.write(".")
        fault = pathlib.Path("faults").read_text().split()[os.path.getsize("calls") - 1]
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "raise":
            raise RuntimeError("It\\nbroke.")
        return np.full((1, 7), np.nan if fault == "nan" else 0.0)
"""


class Still:
    image_size = 0

    def act(self, observation):
        return np.zeros((1, 7))


@pytest.fixture
def brief(short_task, tmp_path):
    """Evaluates episodes of one step."""
    return lambda **more: lilo.evaluate(
        short_task, **{"policy": Still(), "whole_task": True, "max_steps": 1, "trials": 2, "out": tmp_path} | more
    )


@contextmanager
def started(arguments, out, episodes):
    """The command, once it has saved that many episodes."""
    line = [sys.executable, "-m", "lilo", *arguments, "--workers", "1", "--out", out]
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    process, saved = subprocess.Popen(line, stderr=subprocess.PIPE, preexec_fn=hear_ctrl_c), out / "episodes.jsonl"
    try:
        while process.poll() is None and not (saved.exists() and saved.read_text().count("\n") >= episodes):
            time.sleep(0.02)
        yield process
    finally:
        process.kill()


def test_two_workers_give_the_episodes_that_one_does(reference, command, tmp_path):
    result = command(*reference.arguments, "--workers", 2, "--out", "two")
    assert (result.returncode, result.stderr) == (0, "")
    assert "strict 100.0 (67.6 to 100.0)" in result.stdout
    reference.check(tmp_path / "two")
    folder = RunFolder(tmp_path / "two")
    assert len({folder.trajectory(episode).states[0].tobytes() for episode in folder.read().episodes}) == 8


def test_a_run_that_is_killed_five_times_gives_the_same_episodes_and_leaves_no_worker(reference, command, tmp_path):
    for episodes in range(1, 6):
        with started(reference.arguments, tmp_path, episodes) as process:
            workers = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            process.communicate(timeout=60)  # returns once the workers, which share its stderr, have gone too
        assert workers
        assert process.returncode == -signal.SIGKILL
        assert episodes <= len(RunFolder(tmp_path).read().episodes) < 8
    result = command(*reference.arguments, "--workers", 1, "--out", tmp_path)
    assert re.match(r"Resuming: \d of 8", result.stdout)
    reference.check(tmp_path)


def test_ctrl_c_keeps_the_finished_episodes(reference, tmp_path):
    with started([*reference.arguments, "--trials", "50"], tmp_path, 1) as process:
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["episodes"] == len(RunFolder(tmp_path).read().episodes) == 50 - summary["missing"]


def test_a_dead_workers_episode_is_run_again_and_other_faults_are_errors(short_task, command, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    (tmp_path / "faults").write_text("raise nan die ok ok ok")
    line = "--policy faulty:Policy --whole-task --max-steps 1 --trials 3 --workers 1 --out run"
    result = command("eval", short_task, *line.split())
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "Episodes with an error: 2" in result.stderr
    assert "Error in short.planned.0: RuntimeError: It broke." in result.stdout
    settings, episodes, errors = RunFolder(tmp_path / "run").read()
    assert [episode.trial for episode in episodes] == [2]
    assert "faulty.py" in errors[0].traceback
    assert "NaN" in errors[1].error
    assert settings.policy_hash == hashlib.sha256(hashlib.sha256(FAULTY.encode()).digest()).hexdigest()
    assert settings.versions["numpy"] == np.__version__

    assert command("eval", short_task, *line.split()).returncode == 0
    _, episodes, errors = RunFolder(tmp_path / "run").read()
    assert (len(episodes), errors) == (3, [])


def test_an_episode_that_kills_its_worker_each_time_is_an_error(short_task, command, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    (tmp_path / "faults").write_text("die die die")
    result = command("eval", short_task, "--policy", "faulty:Policy", "--whole-task", "--trials", 1, "--out", "run")
    (error,) = RunFolder(tmp_path / "run").read().errors
    assert (result.returncode, (tmp_path / "calls").read_text()) == (2, "...")
    assert error.error.startswith("The worker died (exit code -9).")


def test_a_policy_that_hangs_is_timed_out_even_if_it_swallows_errors(brief, tmp_path):
    class Stubborn(Still):
        def act(self, observation):
            while True:
                try:
                    time.sleep(100)
                except Exception:
                    continue

    brief(out=None)  # builds the scene
    summary = brief(policy=Stubborn(), trials=1, timeout=1)
    assert (summary["episodes"], summary["errors"], summary["success_rate"]) == (0, 1, None)
    assert "took over 1 s" in RunFolder(tmp_path).read().errors[0].error


def test_a_run_may_grow_but_does_not_mix_settings(brief, tmp_path):
    brief()
    before = (tmp_path / "episodes.jsonl").read_text()
    for change, message in (({"seed": 1}, "options.seed was 0, and is now 1"), ({"trials": 1}, "trials was 2")):
        with pytest.raises(lilo.InputError, match=message):
            brief(**change)
    assert brief(trials=3)["episodes"] == 3
    assert (tmp_path / "episodes.jsonl").read_text().startswith(before)


def test_a_checkpoints_hash_follows_its_files(tmp_path):
    (tmp_path / "pool").mkdir()
    hashes = set()
    for content in ("one", "two", "one"):
        (tmp_path / "pool" / "demonstrations").write_text(content)
        hashes.add(policy_hash(str(tmp_path)))
    assert len(hashes) == 2


def test_one_process_writes_to_a_run_at_a_time(brief, tmp_path):
    brief()
    folder = RunFolder(tmp_path)
    with folder.writing(folder.read().settings, resume=True), pytest.raises(lilo.InputError, match="Another lilo"):
        brief()


def test_a_disk_that_fills_in_the_middle_of_a_line_leaves_the_run_readable(brief, tmp_path):
    brief(trials=1)
    room = max(path.stat().st_size for path in tmp_path.rglob("*")) + 5000
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(lilo.InputError, match=rf"Cannot write to .*{os.strerror(errno.EFBIG)}.*Make room"):
            brief(trials=1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (tmp_path / "episodes.jsonl").stat().st_size == room
    kept = len(RunFolder(tmp_path).read().episodes)
    assert f"still to run: {1000 - kept}" in lilo.report(tmp_path, failures=0).read_text()


def test_a_line_that_was_cut_short_is_run_again(brief, tmp_path):
    brief()
    os.truncate(saved := tmp_path / "episodes.jsonl", saved.stat().st_size - 9)
    assert RunFolder(tmp_path).read().missing == 1
    brief()
    assert [json.loads(line)["trial"] for line in saved.read_text().splitlines()] == [0, 1]


@pytest.mark.parametrize("on_rig", [False, True])
def test_an_episode_is_freed_without_waiting_for_the_collector(short_task, examples, robot_file, on_rig):
    task, robot = (examples / "two-boxes.yaml", robot_file()) if on_rig else (short_task, "libero")
    gc.collect()
    gc.disable()
    try:
        lilo.evaluate(task, orders=1, trials=1, policy="teacher", robot=robot)
        assert not [each for each in gc.get_objects() if type(each) is Orchestrator]
    finally:
        gc.enable()
