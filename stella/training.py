"""A training run, from lessons to a checkpoint, on a CPU, a GPU or many, through accelerate."""

import hashlib
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from accelerate import Accelerator

from stella.aligner import ALIGNER_FILE
from stella.aligner_training import sightings_in, train_aligner
from stella.building import starting_model
from stella.dataset import Dataset, Examples, robot_takes
from stella.demonstration import Lesson
from stella.errors import StellaError
from stella.extras import needs
from stella.lessons import read_lessons, shards_in
from stella.pool import POOL_FOLDER, Pool
from stella.prefetching import prefetched
from stella.recipe import Recipe
from stella.resuming import SavedState
from stella.trainer import Losses, Trainer, add_lora

with needs("train"):
    from torch.utils.tensorboard import SummaryWriter

WAITING = "seconds/waiting for the batch"  # among the curves
_VALIDATION_STEPS = 4
_FREE_TO_CHANGE = {"save_every", "workers", "accumulation", "recompute", "pool_size"}  # when a run resumes


class Progress(NamedTuple):
    step: int
    training: Losses
    validation: Losses | None  # at the steps that are saved


def train(data: Sequence[Path], out: Path, recipe: Recipe) -> Generator[Progress, None, None]:
    """Write a checkpoint, which is a model and its pool, to `out`. Only the main process yields."""
    lessons = [lesson for folder in data for shard in shards_in(folder) for lesson in read_lessons(shard)]
    teaching = [lesson for lesson in lessons if robot_takes(lesson)]
    if len(teaching) < 2:
        raise StellaError("Training needs at least 2 robot takes. Make more with `lilo collect` or `lilo annotate`.")
    contents = "".join(f"{lesson.demonstration.key}{len(lesson.takes)}" for lesson in lessons)
    identity = recipe.model_dump(mode="json", exclude=_FREE_TO_CHANGE)
    saved = SavedState(out, identity | {"data": hashlib.sha256(contents.encode()).hexdigest()})
    on_cpu = not torch.cuda.is_available()  # unless told so, accelerate lets each CPU process train alone
    accelerator = Accelerator(cpu=on_cpu, mixed_precision="bf16" if recipe.precision == "bf16" else "no")
    passes = accelerator.num_processes * recipe.accumulation
    if recipe.groups % passes:
        raise StellaError(f"{recipe.groups} groups do not split into {passes} passes. Change groups or accumulation.")
    shares = np.arange(recipe.groups).reshape(accelerator.num_processes, recipe.accumulation, -1)

    sightings = sightings_in(lessons) if recipe.aligner_steps else []
    model, pool = starting_model(lessons, recipe), Pool(lesson.demonstration for lesson in lessons)
    model.recompute, adapters = recipe.recompute, add_lora(model, recipe)
    learning = [lesson for index, lesson in enumerate(teaching) if index % recipe.held_out]
    datasets = {
        "training": Dataset(learning, pool, model.prompter, recipe),
        "validation": Dataset(
            teaching[:: recipe.held_out], pool, model.prompter, recipe.model_copy(update={"erasing": 0, "balance": 0})
        ),
    }

    def make(job: tuple[str, int]) -> list[Examples]:
        stage, step = job
        return [datasets[stage].examples(step, numbers) for numbers in shares[accelerator.process_index].tolist()]

    trainer = Trainer(accelerator, model, recipe)
    saved.restore(accelerator)
    steps, main = range(saved.step + 1, recipe.steps + 1), accelerator.is_main_process
    with (
        closing(prefetched(make, list(_jobs(steps, recipe)), recipe.workers)) as batches,
        SummaryWriter(str(out / "curves"), purge_step=steps.start, flush_secs=10) if main else nullcontext() as curves,
    ):
        for step in steps:
            asked = time.perf_counter()
            passes, waited = next(batches), time.perf_counter() - asked
            progress = Progress(step, trainer.learn(passes, step), None)
            if _is_saved(step, recipe):
                progress = progress._replace(validation=trainer.validate(islice(batches, _VALIDATION_STEPS)))
                saved.save(accelerator, step)
            if curves:
                _plot(curves, progress, waited)
                yield progress
    if main:
        if sightings and not (out / ALIGNER_FILE).exists():
            train_aligner(sightings, recipe.aligner_steps, recipe.seed, recipe.workers).save(out)
        if adapters:
            adapters.merge_and_unload()
        _trusted(lessons, recipe.pool_size).save(out / POOL_FOLDER)
        accelerator.unwrap_model(model, keep_fp32_wrapper=False).save(out)  # or its probe would be in mixed precision
    accelerator.end_training()


def _is_saved(step: int, recipe: Recipe) -> bool:
    return step % recipe.save_every == 0 or step == recipe.steps


def _jobs(steps: range, recipe: Recipe) -> Iterator[tuple[str, int]]:
    """The batches that a run takes, in order."""
    for step in steps:
        yield "training", step
        if _is_saved(step, recipe):
            yield from (("validation", number) for number in range(_VALIDATION_STEPS))


def _plot(curves: SummaryWriter, progress: Progress, waited: float) -> None:
    curves.add_scalar(WAITING, waited, progress.step)
    for stage, losses in (("training", progress.training), ("validation", progress.validation)):
        for name, value in losses._asdict().items() if losses else ():
            if value:  # a batch may hold no rationale
                curves.add_scalar(f"{name}/{stage}", value, progress.step)


def _trusted(lessons: Sequence[Lesson], size: int) -> Pool:
    """Of the ways that were tried again, only those that every take got through."""
    most_takes, kept, counts = max(len(lesson.takes) for lesson in lessons), [], Counter[tuple[str, str]]()
    for lesson in lessons:
        if lesson.recording or len(lesson.takes) == most_takes:
            kind = lesson.demonstration.instruction, lesson.demonstration.source
            counts[kind] += 1
            kept += [lesson.demonstration] if counts[kind] <= size else []
    return Pool(kept)
