import json
import re

import imageio_ffmpeg
import pytest

import lilo
from lilo.runs.folder import RunFolder
from orchestrator import orderings

IMPATIENT = """
import signal
from lilo.policies.loading import load_policy

class Policy:
    image_size = 64

    def act(self, observation):
        if observation.instruction.startswith("place"):
            signal.raise_signal(signal.SIGINT)
        return load_policy("stella")[1].act(observation)
"""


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
        ("eval two-mugs --timeout 0", "Give a time-out above 0"),
        ("eval two-mugs --max-steps 5", "goes with --whole-task"),
        ("run two-mugs --whole-task --policy teacher", "not a whole-task policy"),
        ("run two-mugs --instruction tidy", "Add --planner"),
        ("plan two-mugs --planner locl", "Nearest valid names: local"),
        ("plan two-mugs --planner local", "needs --model"),
        ("report .", "has no episodes.jsonl"),
        ("evl two-mugs", "Nearest valid names: eval"),
        ("run two-mugs --novideo", "Nearest valid names: --no-video"),
        ("export . --out x.h5 --format hdf5", "Nearest valid names: libero-hdf5"),
        ("export . --out x.h5", "has no episodes.jsonl"),
        ("train .", "lilo collect"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(line, message, in_process, tmp_path):
    status, printed = in_process(line)
    assert (status, printed.out, printed.err.count("\n")) == (2, "", 1)
    assert message in printed.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("right", "typed", "nearest"), [("butter_1:", "buter_1:", "butter"), ("in butter_1", "in buter_1", "butter_1")]
)
def test_a_mistyped_object_gives_one_line_and_status_2(short_task, in_process, tmp_path, right, typed, nearest):
    (tmp_path / "task.yaml").write_text(short_task.read_text().replace(right, typed))
    status, printed = in_process("run task.yaml")
    assert (status, printed.err.count("\n")) == (2, 1)
    assert f"Nearest valid names: {nearest}" in printed.err


def test_tasks_lists_the_benchmark(in_process):
    assert re.search(r"organize-table\s+16\s+original, reorder-1", in_process("tasks")[1].out)


def test_plan_prints_an_order_and_counts_the_valid_ones(in_process):
    printed = in_process("plan kitchen-organization --order random --seed 1")[1].out
    assert printed.index("akita_black_bowl_2 plate_2") < printed.index("pick akita_black_bowl_3")
    assert "Valid orders: 60" in printed


def test_plan_prints_a_plan_whose_orders_cannot_be_counted(in_process, monkeypatch):
    monkeypatch.setattr(orderings, "MAX_SUBSETS", -1)
    status, printed = in_process("plan kitchen-organization")
    assert (status, printed.err) == (0, "")
    assert "pick akita_black_bowl_3" in printed.out
    assert "Valid orders: too entangled to count" in printed.out


def test_the_learned_policy_completes_a_task_and_the_run_is_saved(short_task, command, tmp_path):
    result = command("run", short_task, "--out", "a [run]")
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(r"1\s+pick butter\s+done", result.stdout)
    assert "Saved in a [run]" in result.stdout
    folder = tmp_path / "a [run]"
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["episodes"], summary["strict_success_rate"], summary["average_progress"]) == (1, 1, 1)
    frames, _ = imageio_ffmpeg.count_frames_and_secs(folder / "video.mp4")
    assert frames == summary["control_steps"] // 4 + 1

    with pytest.raises(lilo.InputError, match="already holds a run"):
        lilo.run(short_task, policy="teacher", out=folder)
    (episode,) = RunFolder(folder).read().episodes
    assert RunFolder(folder).trajectory(episode).demonstrations.keys() == {a.demonstration for a in episode.attempts}


def test_ctrl_c_keeps_what_a_run_has_done(short_task, in_process, tmp_path):
    (tmp_path / "impatient.py").write_text(IMPATIENT)
    status, printed = in_process(f"run {short_task} --policy impatient:Policy --out run --no-video")
    assert (status, printed.err) == (130, "")
    (episode,) = RunFolder(tmp_path / "run").read().episodes
    assert (episode.interrupted, episode.progress, episode.strict_success) == (True, 0.5, False)


def test_a_failed_task_gives_status_1(short_task, in_process):
    status, printed = in_process(f"run {short_task} --policy teacher --disturb drop --ablate recovery --no-video")
    assert (status, printed.err) == (1, "")
    assert "Strict score: failure" in printed.out
    assert not re.search(r"^ +(Reaches|Strict)", printed.out, re.MULTILINE)


@pytest.mark.parametrize(
    ("part", "count"), [("episodes", 5), ("start", 4), ("tasks", 4), ("reading", 6), ("planning", 5)]
)
def test_bench_gives_each_figure_as_a_ratio(short_task, command, part, count):
    result = command("bench", short_task, "--part", part, "--policy", "teacher")
    assert (result.returncode, result.stderr) == (0, "")
    rows = re.findall(r"(\d+\.\d\d) .* (\d+\.\d\d) +(1/)?(\d+\.\d\d)", result.stdout)
    assert len(rows) == count
    for ours, other, inverse, ratio in rows:
        assert (float(ours) / float(other)) ** (-1 if inverse else 1) == pytest.approx(float(ratio), rel=0.05)


def test_a_policy_that_raises_shows_its_traceback_and_is_no_failed_task(short_task, in_process, tmp_path):
    (tmp_path / "broken.py").write_text("import numpy\nclass P:\n image_size = numpy.int64(0)\n def act(s, o): 1 / 0")
    status, printed = in_process(f"run {short_task} --policy broken:P --no-video")
    assert (status, printed.out[-1]) == (2, "\n")
    assert "broken.py" in printed.err and "ZeroDivisionError" in printed.err
