"""How a model is trained. The defaults suit the small model on a CPU."""

import math
import os.path
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from stella.actions import Normalisation
from stella.config import RECIPES, Design
from stella.documents import ANY_CASE, NearbyPath, Strict, Version, locate, opened
from stella.errors import StellaError
from stella.faults import blaming
from stella.names import unknown_name
from stella.yaml_reading import from_yaml

BUILT_IN = ("small", "refine", "paper", "paper-joints")


def _folder_or_hub_name(name: str, info: ValidationInfo) -> str:
    folder = locate(name, info.context)
    return str(folder.absolute()) if name and os.path.isdir(folder) else name  # noqa: PTH112 - pathlib's may raise


Share = Annotated[float, Field(ge=0, le=1)]
Backbone = Annotated[str, AfterValidator(_folder_or_hub_name)]


class Recipe(Strict):
    """How `lilo train` trains a StellaVLA."""

    version: Version = 1
    model: Design = Field(default=Design(), description="The model's design, which is stored in the checkpoint.")
    backbone: Backbone | None = Field(default=None, description="Pretrained Qwen3-VL weights: a hub name or a folder.")
    start: NearbyPath | None = Field(default=None, description="A checkpoint to fine-tune, whose design is kept.")
    lora_rank: int = Field(default=0, ge=0, description="Of adapters on the decoder. 0 trains every weight.")
    normalisation: Annotated[Normalisation, ANY_CASE] = Field(default="none", description="How actions are scaled.")
    skip_waits: bool = Field(default=False, description="Where the expert stood still, teach what it did next.")

    steps: int = Field(default=6000, gt=0, description="Of the optimiser.")
    seed: int = Field(default=0, ge=0, description="For the first weights and the batches.")
    groups: int = Field(default=16, ge=1, le=4096, description="Prefixes in a step, over all processes.")
    samples: int = Field(default=8, ge=1, le=256, description="For each prefix.")
    accumulation: int = Field(default=1, gt=0, description="Passes that each process splits its groups into.")
    balance: Share = Field(default=0, description="0 draws each lesson equally often, and 1 each kind of lesson.")
    optimiser: Annotated[Literal["adamw", "soap"], ANY_CASE] = Field(default="adamw", description="The optimiser.")
    learning_rate: float = Field(default=2e-3, gt=0, description="At its peak.")
    head_learning_rate: float | None = Field(default=None, gt=0, description="For all but the backbone, if it differs.")
    betas: tuple[Share, Share] = Field(default=(0.9, 0.98), description="The decay of the optimiser's two averages.")
    weight_decay: float = Field(default=0.02, ge=0, description="The optimiser's.")
    warm_up: int = Field(default=150, gt=0, description="Steps over which the learning rate rises.")
    schedule: Annotated[Literal["trapezoid", "cosine"], ANY_CASE] = Field(
        default="trapezoid", description="How the learning rate falls."
    )
    precision: Annotated[Literal["fp32", "bf16"], ANY_CASE] = Field(default="fp32", description="bf16 is mixed.")
    recompute: bool = Field(default=False, description="Trade time for the memory of the backbone's activations.")

    language_weight: float = Field(default=0.3, ge=0, description="Of the rationale's loss.")
    language_share: Share = Field(default=1 / 32, description="The share of samples that get a rationale.")
    path_dropout: Share = Field(default=0.5, description="The share of prefixes and rationales with no 2D path.")
    erasing: Share = Field(default=0.1, description="The share of live pictures with a black rectangle.")
    demo_dropout: Share = Field(default=0, description="The share of groups with no demonstration.")
    image_only: Share = Field(default=0, description="The share of groups shown only a demonstration's pictures.")
    text_only: Share = Field(default=0, description="The share of groups shown only its text.")
    aligner_steps: int = Field(default=0, ge=0, description="0 trains no aligner.")

    save_every: int = Field(default=250, gt=0, description="Steps between validations and saved states.")
    held_out: int = Field(default=40, ge=2, description="One lesson in this many is for validation.")
    pool_size: int = Field(default=48, gt=0, description="Demonstrations kept for each instruction and source.")
    workers: int = Field(default=1, ge=0, description="Processes that prepare batches.")

    def rate_share(self, step: int) -> float:
        if self.schedule == "trapezoid":  # hold, then decay in a straight line over the last 60%
            return min(step / self.warm_up, 1, (self.steps + 1 - step) / (0.6 * self.steps))
        if step <= self.warm_up:
            return step / self.warm_up
        return (1 + math.cos(math.pi * (step - self.warm_up) / (self.steps + 1 - self.warm_up))) / 2


def load_recipe(name: str, changes: Mapping[str, Any] | None = None) -> Recipe:
    """A built-in recipe or a YAML file. `changes` may reach into it, as in `model.chunk`."""
    path = RECIPES / f"{name.lower()}.yaml" if name.lower() in BUILT_IN else locate(name)
    if not path.is_file():
        raise StellaError(f"{unknown_name('recipe', name, BUILT_IN)} Give one of those, or a YAML file.")
    with opened(path) as document:
        settings = Recipe.model_validate(document, context=path.parent).model_dump()
    with blaming("--set", {}):
        for key, value in (changes or {}).items():
            *parents, last = key.lower().split(".")
            place = settings
            for parent in parents:
                if not isinstance(place := place.setdefault(parent, {}), dict):
                    raise StellaError(f"{key}: `{parent}` has no parts. Set it as a whole.")
            place[last] = value
        return Recipe.model_validate(settings)


def parse_yaml(text: str) -> Any:
    """The value of one change."""
    with blaming("--set", {}):
        return from_yaml(text, {})
