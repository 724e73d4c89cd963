import json
import re
import signal
import subprocess
import sys
import time

import imageio_ffmpeg
import numpy as np
import pytest

import lilo
from lilo import cli
from lilo.records import RunFolder
from stella.demonstration import read_lessons


def episodes_in(folder):
    return sorted(RunFolder(folder).read()[1], key=lambda episode: episode.name)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run organise-table", "Unknown task 'organise-table'. Nearest valid names: organize-table"),
        ("eval benchmrk", "Nearest valid names: benchmark"),
        ("run missing.yaml", "Unknown task file"),
        ("run ultra-long", "is a suite"),
        ("run two-mugs --order reorder1", "Nearest valid names: reorder-1"),
        ("eval two-mugs --orders publised", "Nearest valid names: published"),
        ("run two-mugs --policy teachr", "Nearest valid names: teacher"),
        ("run two-mugs --policy nowhere:Policy", "Cannot import"),
        ("run two-mugs --policy json:JSONDecoder", "needs a method `act"),
        ("run two-mugs --policy .", "Cannot read"),
        ("run two-mugs --perception orcle", "Nearest valid names: oracle"),
        ("eval two-mugs --trails 3", "Unknown option '--trails'. Nearest valid names: --trials"),
        ("eval two-mugs --trials 0", "at least 1 trial"),
        ("eval two-mugs --trials 1000000", "over the limit"),
        ("eval organize-table --orders all", "Sample some"),
        ("eval two-mugs --disturb dorp", "Nearest valid names: drop"),
        ("run two-mugs --ablate recover", "Nearest valid names: recovery"),
        ("eval two-mugs --trials many", "--trials"),
        ("evl two-mugs", "eval"),
        ("export . --out x.h5 --format hdf5", "Nearest valid names: libero-hdf5"),
        ("export . --out x.h5", "has no episodes.jsonl"),
        ("train .", "lilo collect"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(line, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["lilo", *line.split()])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    printed = capsys.readouterr()
    assert (stop.value.code, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert message in printed.err
    assert not list(tmp_path.iterdir())


def test_a_skill_with_no_demonstration_is_refused_before_anything_moves(examples, tmp_path):
    (tmp_path / "task.yaml").write_text((examples / "breakfast.yaml").read_text().replace("butter", "popcorn"))
    with pytest.raises(lilo.InputError, match=r"no demonstration for `pick popcorn_1`.*--policy teacher"):
        lilo.run(tmp_path / "task.yaml")


def test_tasks_lists_the_benchmark(command):
    assert re.search(r"organize-table\s+ultra-long\s+16", command("tasks").stdout)


def test_plan_prints_an_order_and_counts_the_valid_ones(command):
    printed = command("plan", "kitchen-organization", "--order", "random", "--seed", 1).stdout
    assert printed.index("akita_black_bowl_2 plate_2") < printed.index("pick akita_black_bowl_3")
    assert "Valid orders: 60" in printed


def test_the_learned_policy_completes_a_task_and_the_run_is_saved(command, tmp_path):
    result = command("run", "soup-and-cheese", "--order", "reorder-1", "--out", "a [run]")
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(r"1\s+pick cream cheese\s+done", result.stdout)
    assert "Saved in a [run]" in result.stdout
    folder = tmp_path / "a [run]"
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["episodes"], summary["strict_success_rate"], summary["average_progress"]) == (1, 1, 1)
    frames, _ = imageio_ffmpeg.count_frames_and_secs(folder / "video.mp4")
    assert frames == summary["control_steps"] // 4 + 1

    with pytest.raises(lilo.InputError, match="already holds a run"):
        lilo.run("soup-and-cheese", policy="teacher", out=folder)
    assert len(episodes_in(folder)) == 1


def test_results_depend_on_the_seed_and_not_on_the_workers(examples, command, tmp_path):
    task = examples / "breakfast.yaml"
    summary = lilo.evaluate(task, trials=2, seed=3, out=tmp_path / "one")
    assert command("eval", task, "--trials", 2, "--seed", 3, "--workers", 2, "--out", "two").returncode == 0
    assert (summary["episodes"], summary["strict_success_rate"]) == (4, 1)
    one, two = (
        [RunFolder(tmp_path / name).trajectory(episode).states for episode in episodes_in(tmp_path / name)]
        for name in ("one", "two")
    )
    assert all(np.array_equal(first, second) for first, second in zip(one, two, strict=True))
    assert len({states[0].tobytes() for states in one}) == 4


def test_ctrl_c_keeps_what_a_run_has_done(command, tmp_path):
    (tmp_path / "impatient.py").write_text(
        "import signal\n"
        "from lilo.policies import load_policy\n"
        "class Policy:\n"
        "    image_size = 64\n"
        "    def act(self, observation):\n"
        "        if observation.instruction == 'pick cream cheese':\n"
        "            signal.raise_signal(signal.SIGINT)\n"
        "        return load_policy('stella')[1].act(observation)\n"
    )
    result = command("run", "soup-and-cheese", "--policy", "impatient:Policy", "--out", "run")
    assert (result.returncode, result.stderr) == (130, "")
    (episode,) = episodes_in(tmp_path / "run")
    assert (episode.interrupted, episode.progress, episode.strict_success) == (True, 0.5, False)
    assert (tmp_path / "run" / "video.mp4").stat().st_size > 10_000


def test_ctrl_c_keeps_the_finished_episodes_of_an_evaluation(tmp_path):
    line = [
        sys.executable,
        "-m",
        "lilo",
        "eval",
        "two-mugs",
        "--policy",
        "teacher",
        "--workers",
        "2",
        "--out",
        tmp_path,
    ]
    with subprocess.Popen([*line, "--trials", "500"], stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "episodes.jsonl").exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 130)
    assert json.loads((tmp_path / "summary.json").read_text())["episodes"] == len(episodes_in(tmp_path)) >= 1


def test_collect_then_train_then_run_and_a_failed_task_gives_status_1(command, tmp_path):
    collect = ("collect", "--shards", 1, "--rounds", 1, "--seed", 4)
    assert command(*collect).returncode == 0
    (shard,) = (tmp_path / "data").iterdir()
    lessons = read_lessons(shard)
    assert len({lesson.demonstration.instruction for lesson in lessons}) >= 6
    assert all(
        not np.allclose(take.states[0], lesson.demonstration.states[0]) for lesson in lessons for take in lesson.takes
    )
    written = shard.stat().st_mtime_ns
    assert command(*collect).returncode == 0
    assert shard.stat().st_mtime_ns == written

    assert command("train", "--steps", 2, "--out", "barely").returncode == 0
    result = command("run", "soup-and-cheese", "--policy", "barely", "--no-video")
    assert (result.returncode, result.stderr) == (1, "")
    assert "Strict score: failure" in result.stdout


def test_bench_compares_a_step_a_reset_and_an_episode(command):
    result = command("bench", "mug-and-pudding")
    assert (result.returncode, result.stderr) == (0, "")
    rows = re.findall(r"mug-and-pudding\s+([\d.]+)\s+([\d.]+)\s+([\d.]+)", result.stdout)
    assert len(rows) == 3
    assert all(float(stock) / float(ours) == pytest.approx(float(ratio), rel=0.05) for ours, stock, ratio in rows)


def test_the_example_policy_runs(examples):
    result = subprocess.run([sys.executable, "own_policy.py"], cwd=examples, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("progress 100%\n", "")
