"""Training the action head and the language head together, on a CPU, a GPU or many, through accelerate."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor
from torch.utils.data import DataLoader

from stella.aligner import ALIGNER_FILE
from stella.aligner_training import sightings_in, train_aligner
from stella.building import starting_model
from stella.dataset import Dataset, Examples, robot_takes
from stella.demonstration import Lesson
from stella.errors import StellaError
from stella.extras import needs
from stella.lessons import read_lessons, shards_in
from stella.model import StellaVLA
from stella.pool import POOL_FOLDER, Pool
from stella.recipe import Recipe
from stella.resuming import SavedState

with needs("train"):
    from torch.utils.tensorboard import SummaryWriter

_VALIDATION_STEPS = 4
_FREE_TO_CHANGE = {"save_every", "workers", "accumulation", "recompute", "pool_size"}  # when a run resumes


class Losses(NamedTuple):
    action: float  # L1
    language: float  # cross-entropy for each token


class Progress(NamedTuple):
    step: int
    training: Losses
    validation: Losses | None  # at the steps that are saved


def train(data: Sequence[Path], out: Path, recipe: Recipe) -> Iterator[Progress]:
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
    model.recompute, adapters = recipe.recompute, _add_lora(model, recipe)
    learning = [lesson for index, lesson in enumerate(teaching) if index % recipe.held_out]
    training, validation = (
        partial(_passes, Dataset(part, pool, model.prompter, settings), shares[accelerator.process_index])
        for part, settings in (
            (learning, recipe),
            (teaching[:: recipe.held_out], recipe.model_copy(update={"erasing": 0, "balance": 0})),
        )
    )
    trainer = _Trainer(accelerator, model, recipe)
    saved.restore(accelerator)
    steps = range(saved.step + 1, recipe.steps + 1)
    loader: Any = DataLoader(steps, batch_size=None, collate_fn=training, num_workers=recipe.workers)  # type: ignore[arg-type]
    main = accelerator.is_main_process
    with SummaryWriter(str(out / "curves"), purge_step=steps.start, flush_secs=10) if main else nullcontext() as curves:
        for step, examples in zip(steps, loader, strict=True):
            progress = Progress(step, trainer.learn(examples, step), None)
            if step % recipe.save_every == 0 or step == recipe.steps:
                progress = progress._replace(validation=trainer.validate(map(validation, range(_VALIDATION_STEPS))))
                saved.save(accelerator, step)
            if curves:
                _plot(curves, progress)
                yield progress
    if main:
        if sightings and not (out / ALIGNER_FILE).exists():
            train_aligner(sightings, recipe.aligner_steps, recipe.seed).save(out)
        if adapters:
            adapters.merge_and_unload()
        _trusted(lessons, recipe.pool_size).save(out / POOL_FOLDER)
        model.save(out)
    accelerator.end_training()


class _Trainer:
    def __init__(self, accelerator: Accelerator, model: StellaVLA, recipe: Recipe) -> None:
        self._accelerator, self._recipe = accelerator, recipe
        self._rates = recipe.learning_rate, recipe.head_learning_rate or recipe.learning_rate
        backbone = [each for each in model.backbone.parameters() if each.requires_grad]
        rest = [each for name, each in model.named_parameters() if not name.startswith("backbone.")]
        optimiser = _optimiser([{"params": backbone}, {"params": rest}], recipe)
        accelerator.gradient_accumulation_steps = recipe.accumulation
        if deepspeed := accelerator.state.deepspeed_plugin:  # it would ask a data loader and the launcher for these
            deepspeed.deepspeed_config["train_micro_batch_size_per_gpu"] = 1
            deepspeed.deepspeed_config["gradient_accumulation_steps"] = recipe.accumulation
        self._model, self._optimiser = accelerator.prepare(model.train(), optimiser)

    def learn(self, passes: Sequence[Examples], step: int) -> Losses:
        """Each loss is a mean over the whole batch, however processes and passes divide it."""
        accelerator, counts = self._accelerator, self._counts(passes)
        weights = (
            counts.new_tensor([1, self._recipe.language_weight]) * accelerator.num_processes * len(passes) / counts
        )
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = rate * self._recipe.rate_share(step)
        total = torch.zeros_like(counts)
        for examples in passes:
            with accelerator.accumulate(self._model):
                sums = self._sums(examples)
                accelerator.backward(sums @ weights)
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(self._model.parameters(), 1.0)
                self._optimiser.step()
                self._optimiser.zero_grad()
            total += sums.detach()
        losses = Losses(*(accelerator.reduce(total) / counts).tolist())
        if not np.isfinite(losses).all():
            raise StellaError(f"The loss is not finite at step {step}. Lower learning_rate, or normalise the actions.")
        return losses

    @torch.no_grad()
    def validate(self, steps: Iterator[list[Examples]]) -> Losses:
        passes = [examples for step in steps for examples in step]
        total = torch.stack([self._sums(examples) for examples in passes]).sum(dim=0)
        return Losses(*(self._accelerator.reduce(total) / self._counts(passes)).tolist())

    def _counts(self, passes: Sequence[Examples]) -> Tensor:
        counts = torch.tensor([[each.chunks[each.known].numel(), len(each.words)] for each in passes]).sum(dim=0)
        return self._accelerator.reduce(counts.float().to(self._accelerator.device)).clamp(min=1)

    def _sums(self, examples: Examples) -> Tensor:
        batch, chunks, known, words = send_to_device(examples, self._accelerator.device)
        outputs, logits = self._model(batch)
        language = torch.nn.functional.cross_entropy(logits, words, reduction="sum")
        return torch.stack([(outputs - chunks).abs()[known].sum(), language])


def _optimiser(groups: list[dict[str, Any]], recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.optimiser == "adamw":
        return torch.optim.AdamW(groups, betas=recipe.betas, weight_decay=recipe.weight_decay, fused=True)
    with needs("train"):
        from pytorch_optimizer import SOAP

    return SOAP(
        groups,
        betas=recipe.betas,
        weight_decay=recipe.weight_decay,
        precondition_frequency=20,
        max_precondition_dim=512,
    )


def _passes(dataset: Dataset, shares: np.ndarray, step: int) -> list[Examples]:
    return [dataset.examples(step, numbers) for numbers in shares.tolist()]


def _add_lora(model: StellaVLA, recipe: Recipe) -> Any:
    """Freeze the backbone and put adapters on its decoder, in place."""
    if not recipe.lora_rank:
        return None
    if not (recipe.backbone or recipe.start):
        raise StellaError("LoRA adapts trained weights. Set `backbone` or `start`, or set lora_rank to 0.")
    with needs("lora"):
        from peft import LoraConfig, get_peft_model
    layers = r".*language_model.*_proj"
    return get_peft_model(
        model.backbone, LoraConfig(r=recipe.lora_rank, lora_alpha=2 * recipe.lora_rank, target_modules=layers)
    )


def _plot(curves: SummaryWriter, progress: Progress) -> None:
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
