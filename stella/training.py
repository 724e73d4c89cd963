"""Training a StellaVLA on recorded lessons. A run that is killed resumes from its last saved step."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from stella import files
from stella.dataset import Batch, Dataset
from stella.demonstration import read_lessons
from stella.model import MODEL_FILE, ModelConfig, StellaVLA
from stella.pool import Pool

STATE_FILE = "training.safetensors"
_POOL_SIZE = 48  # demonstrations kept per instruction
_HELD_OUT = 40  # one lesson in this many is for validation


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    groups: int = 16
    samples: int = 8  # per group
    learning_rate: float = 2e-3
    save_every: int = 250


class Progress(NamedTuple):
    step: int
    loss: float
    validation_loss: float | None  # at the steps that are saved


def train(data: Path, out: Path, recipe: Recipe) -> Iterator[Progress]:
    """Write a checkpoint, which is a model and its pool, to `out`."""
    shards = sorted(data.glob("*.safetensors"))
    lessons = [lesson for shard in shards for lesson in read_lessons(shard) if lesson.takes]
    if len(lessons) < 2:
        raise files.FormatError(f"{data} holds too few recordings. Make some with `lilo collect --out {data}`.")
    vocabulary = sorted({word for lesson in lessons for word in lesson.demonstration.instruction.split()})
    config = ModelConfig(vocabulary=vocabulary, image_size=lessons[0].takes[0].images.shape[1])
    torch.manual_seed(recipe.seed)
    model = StellaVLA(config)
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    identity = asdict(recipe) | {"shards": [shard.name for shard in shards]}
    done = _resume(out, identity, model, optimiser)

    training = Dataset([lesson for index, lesson in enumerate(lessons) if index % _HELD_OUT], config)
    validation = Dataset(lessons[::_HELD_OUT], config).batch(
        4 * recipe.groups, recipe.samples, np.random.default_rng(0)
    )
    for step in range(done + 1, recipe.steps + 1):
        # Warm up, hold, then decay in a straight line over the last 60%.
        share = min(step / 150, 1, (recipe.steps + 1 - step) / (0.6 * recipe.steps))
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
        loss = _loss(model, training.batch(recipe.groups, recipe.samples, np.random.default_rng([recipe.seed, step])))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        validation_loss = None
        if step % recipe.save_every == 0 or step == recipe.steps:
            with torch.no_grad():
                validation_loss = _loss(model, validation).item()
            _save_state(out, identity, step, model, optimiser)
        yield Progress(step, loss.item(), validation_loss)

    # A way that every take got through is one that the policy can be trusted with.
    most_takes = max(len(lesson.takes) for lesson in lessons)
    Pool((lesson.demonstration for lesson in lessons if len(lesson.takes) == most_takes), _POOL_SIZE).save(out)
    model.save(out)


def _loss(model: StellaVLA, batch: Batch) -> torch.Tensor:
    prefix = model.embed_prefix(batch.demonstrations, [each.instruction for each in batch.demonstrations])
    return (model(prefix, batch.images, batch.features) - batch.chunks).abs()[batch.known].mean()


def _save_state(
    out: Path, identity: dict[str, Any], step: int, model: StellaVLA, optimiser: torch.optim.Optimizer
) -> None:
    arrays = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        arrays |= {f"{index}/{name}": tensor.numpy() for name, tensor in moments.items()}
    files.write(out / STATE_FILE, "training", arrays, {"identity": identity, "step": step})


def _resume(out: Path, identity: dict[str, Any], model: StellaVLA, optimiser: torch.optim.Optimizer) -> int:
    """Load what an earlier run with the same settings saved, and return its step."""
    out.mkdir(parents=True, exist_ok=True)
    if not (out / STATE_FILE).exists():
        if (out / MODEL_FILE).exists():
            raise files.FormatError(f"{out} already holds a model. Choose another --out folder, or delete it.")
        return 0
    arrays, facts = files.read(out / STATE_FILE, "training")
    if changed := [name for name in identity if identity[name] != facts["identity"].get(name)]:
        raise files.FormatError(f"{out} holds a run with other {' and '.join(changed)}. Choose another --out folder.")
    model.load_state_dict({name: torch.from_numpy(arrays.pop(name)) for name in model.state_dict()})
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        index, name = key.split("/")
        state.setdefault(int(index), {})[name] = torch.from_numpy(array)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(facts["step"])
