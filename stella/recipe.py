"""How a model is trained. The defaults suit the small model on a CPU."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from ruamel.yaml import YAML, AliasEvent

from stella.actions import Normalisation
from stella.config import RECIPES, Design
from stella.errors import StellaError, reading
from stella.files import read_text

BUILT_IN = ("small", "refine", "paper", "paper-joints")
Share = Annotated[float, Field(ge=0, le=1)]


class Recipe(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    model: Design = Design()
    backbone: str | None = None  # pretrained Qwen3-VL weights: a hub name or a folder
    start: Path | None = None  # or a checkpoint to fine-tune, whose design is kept
    lora_rank: NonNegativeInt = 0  # 0 trains every weight
    normalisation: Normalisation = "none"
    skip_waits: bool = False  # where the expert stood still, teach what it did next

    steps: PositiveInt = 6000
    seed: NonNegativeInt = 0
    groups: int = Field(16, ge=1, le=4096)  # prefixes in a step, over all processes
    samples: int = Field(8, ge=1, le=256)  # for each prefix
    accumulation: PositiveInt = 1  # passes that each process splits its groups into
    balance: Share = 0  # 0 draws each lesson equally often, and 1 each kind of lesson
    optimiser: Literal["adamw", "soap"] = "adamw"
    learning_rate: PositiveFloat = 2e-3
    head_learning_rate: PositiveFloat | None = None  # for all but the backbone, if it is to differ
    betas: tuple[Share, Share] = (0.9, 0.98)
    weight_decay: NonNegativeFloat = 0.02
    warm_up: PositiveInt = 150
    schedule: Literal["trapezoid", "cosine"] = "trapezoid"
    precision: Literal["fp32", "bf16"] = "fp32"
    recompute: bool = False

    language_weight: NonNegativeFloat = 0.3
    language_share: Share = 1 / 32  # of the samples
    path_dropout: Share = 0.5
    erasing: Share = 0.1  # of the live pictures
    demo_dropout: Share = 0  # of the groups, as are the next two
    image_only: Share = 0
    text_only: Share = 0
    aligner_steps: NonNegativeInt = 0  # 0 trains no aligner

    save_every: PositiveInt = 250
    held_out: int = Field(40, ge=2)  # one lesson in this many is for validation
    pool_size: PositiveInt = 48  # demonstrations kept in the checkpoint for each instruction and source
    workers: NonNegativeInt = 0  # processes that prepare batches

    def rate_share(self, step: int) -> float:
        if self.schedule == "trapezoid":  # hold, then decay in a straight line over the last 60%
            return min(step / self.warm_up, 1, (self.steps + 1 - step) / (0.6 * self.steps))
        if step <= self.warm_up:
            return step / self.warm_up
        return (1 + math.cos(math.pi * (step - self.warm_up) / (self.steps + 1 - self.warm_up))) / 2


def load_recipe(name: str, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A built-in recipe or a YAML file. `changes` may reach into it, as in `model.chunk`."""
    path = RECIPES / f"{name}.yaml" if name in BUILT_IN else Path(name).expanduser()
    if not path.is_file():
        raise StellaError(f"There is no recipe {name!r}. Give a YAML file, or one of: {', '.join(BUILT_IN)}.")
    with reading(f"the recipe {name}", "See docs/training.md for its settings."):
        settings = parse_yaml(read_text(path)) or {}
        for key, value in (changes or {}).items():
            *parents, last = key.split(".")
            place = settings
            for parent in parents:
                place = place.setdefault(parent, {})
            place[last] = value
        return Recipe.model_validate(settings)


def parse_yaml(text: str) -> Any:
    with reading("the settings", "Write them as plain YAML."):
        if any(isinstance(event, AliasEvent) for event in YAML(typ="safe").parse(text)):
            raise ValueError("aliases are not allowed")
        return YAML(typ="safe").load(text)
