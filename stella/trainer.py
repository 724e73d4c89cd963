"""One step of training, for the action head and the language head together."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor

from stella.dataset import Examples
from stella.errors import StellaError
from stella.extras import needs
from stella.model import StellaVLA
from stella.recipe import Recipe


class Losses(NamedTuple):
    action: float  # L1
    language: float  # cross-entropy for each token


class Trainer:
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
            with _within_memory(), accelerator.accumulate(self._model):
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
    def validate(self, steps: Iterable[list[Examples]]) -> Losses:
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


@contextmanager
def _within_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise StellaError(
            "The GPU is out of memory. Raise `accumulation`, set `lora_rank`, or use more GPUs."
        ) from None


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


def add_lora(model: StellaVLA, recipe: Recipe) -> Any:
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
