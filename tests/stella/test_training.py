import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from itertools import islice

import numpy as np
import psutil
import pytest
import torch
from accelerate.commands import launch
from accelerate.utils import prepare_deepspeed_cmd_env
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from stella.actions import targets
from stella.building import starting_model
from stella.config import MODEL_FILE, RECIPES, shipped_template
from stella.dataset import Dataset
from stella.demonstration import Lesson
from stella.errors import StellaError
from stella.inference import Stella
from stella.lessons import write_lessons
from stella.model import StellaVLA
from stella.pool import Pool
from stella.query import Query
from stella.recipe import Recipe, load_recipe
from stella.training import train

BRIEF = ["--steps=24", *(f"--set={each}" for each in ("groups=4", "samples=2", "save_every=4", "warm_up=4"))]
BRIEF += [f"--set={each}" for each in ("language_share=0.3", "demo_dropout=0.4", "learning_rate=3e-4")]
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def weights(folder):
    return load_file(folder / MODEL_FILE)


@pytest.fixture(scope="module")
def line(pool_folder):
    return lambda out, *launcher: [sys.executable, *launcher, "-m", "lilo", "train", pool_folder, "--out", out, *BRIEF]


@pytest.fixture(scope="module")
def whole(line, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    subprocess.run(line(folder), check=True, env=ONE_THREAD)
    return folder


def test_both_heads_learn(pool_folder, lessons, ask, tmp_path):
    recipe = Recipe(steps=130, groups=2, samples=4, warm_up=10, learning_rate=3e-3, language_share=1, path_dropout=1)
    first, *_, last = train([pool_folder], tmp_path, recipe)
    assert last.validation.action < 0.4 * first.training.action
    stella, take = Stella.load(tmp_path), lessons[0].recording
    assert abs(stella.act(ask(0, 20)) - take.actions[20:28]).mean() < 0.1
    steps = range(0, 40, 2)
    said = [stella.explain(ask(0, step)).partition("; move ")[0] for step in steps]
    assert np.mean(np.array(said) == np.array(take.subgoals)[take.subtasks[steps]]) > 0.6  # a constant gets 0.3
    curves = EventAccumulator(str(tmp_path / "curves")).Reload()
    assert [len(curves.Scalars(name)) for name in ("action/training", "language/validation")] == [130, 1]


def test_a_killed_run_resumes_exactly(line, whole, pool_folder, tmp_path):
    with subprocess.Popen(line(tmp_path), env=ONE_THREAD) as process:
        while not (tmp_path / "training/run.json").exists() and process.poll() is None:
            time.sleep(0.01)
        (worker,) = psutil.Process(process.pid).children()
        process.kill()
    assert not (tmp_path / MODEL_FILE).exists()
    with pytest.raises(StellaError, match="other steps"):
        next(train([pool_folder], tmp_path, Recipe()))
    resumed = subprocess.run([*line(tmp_path), "--set=workers=0"], env=ONE_THREAD, capture_output=True, text=True)
    assert (resumed.stderr, "step 4:" in resumed.stdout) == ("", False)
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
    torch.testing.assert_close(weights(tmp_path), weights(whole), rtol=0, atol=0)


@pytest.mark.parametrize("out", ["pool", "."])
def test_a_checkpoint_is_never_written_into_a_pool(pool_folder, tmp_path, out):
    pool = shutil.copytree(pool_folder, tmp_path / "pool")
    with pytest.raises(StellaError, match="already holds a model or a pool"):
        next(train([pool], tmp_path / out, Recipe()))


def test_two_processes_that_accumulate_match_one_at_the_same_batch(line, whole, tmp_path):
    launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    subprocess.run([*line(tmp_path, *launcher), "--set=accumulation=2"], check=True, env=ONE_THREAD)
    assert (tmp_path / "training/step-24/random_states_1.pkl").exists()  # so there were two
    torch.testing.assert_close(weights(tmp_path), weights(whole), rtol=0, atol=1e-4)


def test_the_zero2_config_leaves_accumulation_to_the_recipe(monkeypatch):
    launched, parser = [], launch.launch_command_parser()
    monkeypatch.setattr(launch, "deepspeed_launcher", launched.append)
    launch.launch_command(parser.parse_args(["--config_file", str(RECIPES / "zero2.yaml"), "-m", "lilo"]))
    _, environment = prepare_deepspeed_cmd_env(*launched)
    assert environment["ACCELERATE_DEEPSPEED_ZERO_STAGE"] == "2"
    assert "ACCELERATE_GRADIENT_ACCUMULATION_STEPS" not in environment  # where accelerate cannot read "auto"


def test_the_papers_real_robot_recipe_runs_at_a_tiny_size_with_lora(lessons, backbone, tmp_path, command):
    def with_joints(lesson):
        take, angles = lesson.recording, np.linspace(0, 0.4, 42, dtype=np.float32)[:, None] * np.arange(1, 7) + 2
        states, actions = np.hstack([take.states, angles[:-1]]), np.column_stack([angles[1:], take.states[:, 12]])
        return Lesson(lesson.demonstration, recording=replace(take, states=states, actions=actions))

    jointed = list(map(with_joints, lessons))
    write_lessons(tmp_path / "data/joints.safetensors", jointed)
    changes = [f"backbone={backbone}", "model.image_size=[32,64]", "groups=2", "workers=0", "lora_rank=2", "warm_up=1"]
    result = command("train", "--recipe=paper-joints", "--steps=2", "--out=out", *(f"--set={each}" for each in changes))
    assert (result.returncode, result.stderr) == (0, "")

    stella, take = Stella.load(tmp_path / "out"), jointed[0].recording
    assert stella.act(Query(take.images(0), take.states[0], take.instruction)).shape == (16, 7)
    assert stella.config.statistics.centre[:6] == pytest.approx(0.205 * np.arange(1, 7), rel=0.01)  # from the start
    before, after = load_file(backbone / "model.safetensors"), weights(tmp_path / "out")
    changed = {name.split(".")[-2] for name in before if not torch.equal(before[name], after[f"backbone.{name}"])}
    assert changed == {f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")}


def test_each_dropout_takes_away_what_it_should(lessons):
    prompter, pool = starting_model(lessons, Recipe()).prompter, Pool(lesson.demonstration for lesson in lessons)

    def counts(**settings):
        recipe = Recipe(**{"samples": 2, "language_share": 1, "path_dropout": 0, "erasing": 0} | settings)
        examples = Dataset(lessons, pool, prompter, recipe).examples(1, range(3))
        batch, text = examples.batch, prompter.tokenizer.decode(examples.words.tolist())
        erased = int((batch.images == 0).all(dim=-1).flatten(1).sum(dim=1).gt(50).sum())
        return len(batch.images), len(batch.keyframes), text.count("; ("), erased

    assert counts() == (30, 18, 6, 0)
    assert counts(demo_dropout=1) == (12, 0, 6, 0)
    assert counts(text_only=1) == (12, 18, 6, 0)
    assert counts(image_only=1) == (30, 0, 6, 0)
    assert counts(path_dropout=1) == counts(language_share=0) == (30, 18, 0, 0)
    assert counts(erasing=1) == (30, 18, 6, 12)


def test_a_wait_is_taught_as_what_came_after_it(lessons):
    config, take = starting_model(lessons, Recipe()).config, lessons[0].recording
    steps = np.insert(np.arange(len(take.states)), 5, [5] * 6)
    actions = take.actions[steps]
    actions[5:11, :6] = 0
    waiting, at = replace(take, states=take.states[steps], actions=actions), np.array([3, 7])
    assert not targets(waiting, at, config)[0][1, :4, :6].any()
    assert np.array_equal(targets(waiting, at, config, True)[0], targets(take, np.array([3, 5]), config, True)[0])


def test_balance_draws_a_rare_kind_of_lesson_as_often_as_a_common_one(lessons):
    rare = Lesson(replace(lessons[0].demonstration, instruction="open the box"), [lessons[1].recording])
    prompter, pool = starting_model(lessons, Recipe()).prompter, Pool(lesson.demonstration for lesson in lessons)
    for balance, share in ((0, 1 / 7), (1, 1 / 2)):
        dataset, rng = Dataset([*lessons, rare], pool, prompter, Recipe(balance=balance)), np.random.default_rng(0)
        drawn = [dataset.pair(rng)[0] is rare.demonstration for _ in range(1000)]
        assert np.mean(drawn) == pytest.approx(share, abs=0.05)


def test_soap_resumes_exactly(pool_folder, tmp_path):
    recipe = Recipe(steps=4, groups=1, samples=2, save_every=2, warm_up=1, optimiser="soap", workers=2)
    list(train([pool_folder], tmp_path / "whole", recipe))
    list(islice(train([pool_folder], tmp_path / "broken", recipe), 3))
    assert [progress.step for progress in train([pool_folder], tmp_path / "broken", recipe)] == [3, 4]
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), rtol=0, atol=0)


def test_a_workers_refusal_is_one_line_and_the_worker_ends(lessons, tmp_path):
    unworded = {"template": shipped_template("continuous").replace("macro rationale", "macro other")}
    write_lessons(tmp_path / "data.safetensors", lessons)
    children = psutil.Process().children()
    with pytest.raises(StellaError, match=r"^Cannot use the prompt template .*$"):
        next(
            train(
                [tmp_path / "data.safetensors"], tmp_path / "out", Recipe(model=unworded, language_share=1, workers=1)
            )
        )
    assert psutil.Process().children() == children


def test_a_full_gpu_is_one_line_with_the_remedy(pool_folder, tmp_path, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(StellaVLA, "forward", full)
    with pytest.raises(StellaError, match=r"out of memory\. Raise `accumulation`"):
        next(train([pool_folder], tmp_path, Recipe(groups=1, workers=0)))


def test_recomputing_reaches_the_vision_tower_and_changes_no_gradient(lessons):
    recipe, pool, found = Recipe(language_share=1), Pool(lesson.demonstration for lesson in lessons), []
    for recompute in (False, True):
        model, passes = starting_model(lessons, recipe), []
        model.recompute = recompute
        batch = Dataset(lessons, pool, model.prompter, recipe).examples(0, [0]).batch
        vision = model.backbone.model.visual.blocks[0].mlp.linear_fc1
        with vision.register_forward_hook(lambda *_, passes=passes: passes.append(1)):
            sum(each.square().mean() for each in model(batch)).backward()
        found.append((len(passes), [each.grad for each in model.parameters() if each.grad is not None]))
    assert [passes for passes, _ in found] == [1, 2]
    torch.testing.assert_close(found[0][1], found[1][1])


def test_the_papers_recipe_has_its_published_settings():
    recipe = load_recipe("paper")
    assert (recipe.groups * recipe.samples, recipe.steps, recipe.language_weight) == (128, 30_000, 0.3)
    assert [recipe.rate_share(step) for step in (250, 500, 15_250, 30_000)] == pytest.approx([0.5, 1, 0.5, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stpes: 3", "Nearest valid names: steps"),
        ("steps: 3\nsteps: 4", "duplicate key"),
        ("model: {image_size: [70, 70]}", "multiple of 32"),
        ("model: {actions: joint}", "this joint model needs"),
        ("model: {keyframes: 3}", "--keyframes 3"),
        ("lora_rank: 4", "LoRA adapts trained weights"),
        ("aligner_steps: 3", "The aligner learns from picks"),
        ("accumulation: 3", "do not split"),
        ("backbone: .", "Cannot use the backbone"),
    ],
)
def test_a_faulty_recipe_is_refused_before_anything_is_written(pool_folder, tmp_path, text, message):
    (tmp_path / "recipe.yaml").write_text(text, "utf-8-sig")
    with pytest.raises(StellaError, match=message):
        next(train([pool_folder], tmp_path / "out", load_recipe(str(tmp_path / "recipe.yaml"))))
    assert not (tmp_path / "out").exists()
