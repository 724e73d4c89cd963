"""Training the small recipe, on one thread.

A step is in processor time, less that of the worker, which has a core of its own. A wait is on the wall clock.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from lilo.bench import samples
from lilo.bench.rows import Row
from lilo.bench.turns import in_turns, python
from stella.annotation import annotate
from stella.building import starting_model
from stella.dataset import Dataset
from stella.demonstration import Lesson
from stella.inference import one_thread
from stella.lessons import read_lessons, write_lessons
from stella.pool import Pool
from stella.recipe import Recipe, load_recipe
from stella.training import WAITING, train

SIZES = (50, 16, 6), (500, 160, 2)  # lessons, groups in a step, and steps timed
_HEAD_START = 3  # batches that a worker may make while training pauses
_STEPS = 50  # in a take, as in those that `lilo collect` makes
_IMPORTS = "import accelerate, torch; from transformers import Qwen3VLForConditionalGeneration"


def rows(seed: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    with TemporaryDirectory() as name, one_thread():
        for lessons, groups, rounds in SIZES:
            data = Path(name) / f"{lessons}.safetensors"
            write_lessons(data, list(_lessons(lessons, rng)))
            changes = {"seed": seed, "groups": groups, "accumulation": max(1, groups // 16)}
            yield from _steps(data, load_recipe("small", changes), rounds)
        command = python("-m", "lilo", "train", data, "--out", Path(name) / "out", "--steps", 1)
        ours, bare = in_turns(command, python("-c", _IMPORTS), rounds=1)
        yield Row(f"`lilo train --steps 1` on {lessons} lessons", ours, bare, "importing torch and Qwen3-VL")


def _lessons(count: int, rng: np.random.Generator) -> Iterator[Lesson]:
    for demonstration in samples.demonstrations(count, rng):
        take = annotate(samples.recording(demonstration, _STEPS)).recording
        assert take
        yield Lesson(demonstration, [replace(take, cameras=np.tile(np.eye(3, 4), (_STEPS, 1, 1)))])


def _steps(data: Path, recipe: Recipe, rounds: int) -> Iterator[Row]:
    lessons, name = read_lessons(data), f"{recipe.groups * recipe.samples:,} samples"
    model = starting_model(lessons, recipe).train()
    dataset = Dataset(lessons, Pool(lesson.demonstration for lesson in lessons), model.prompter, recipe)
    shares = np.arange(recipe.groups).reshape(recipe.accumulation, -1).tolist()
    passes = iter(
        [[dataset.examples(step + _HEAD_START + rounds + 1, each) for each in shares] for step in range(rounds)]
    )

    def bare_step() -> None:
        for examples in next(passes):
            actions, logits = model(examples.batch)
            (actions.sum() + logits.sum()).backward()

    run = train([data], out := data.with_suffix(""), recipe)
    list(islice(run, _HEAD_START))
    started = time.perf_counter()
    steps = {progress.step for progress in islice(run, rounds)}  # with no pause, which would hide a wait
    step = (time.perf_counter() - started) / rounds
    ours, bare = in_turns(lambda: next(run), bare_step, rounds=rounds)
    run.close()
    waits = [
        each.value for each in EventAccumulator(str(out / "curves")).Reload().Scalars(WAITING) if each.step in steps
    ]
    yield Row(f"A training step of {name}", ours, bare, "its forward and backward passes")
    yield Row(f"Waiting for a batch of {name}", mean(waits), step, "the whole step")
