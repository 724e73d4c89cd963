"""All that tells one StellaVLA from another. It is stored with the weights."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from stella import files
from stella.demonstration import MAX_KEYFRAMES, Shown

MODEL_FILE = "model.safetensors"
RECIPES = Path(__file__).parent / "recipes"
Side = Annotated[int, Field(ge=32, le=2048)]

# Keyword arguments of transformers' Qwen3VLConfig.
SMALL: dict[str, Any] = {
    "text_config": {
        "hidden_size": 128,
        "intermediate_size": 256,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "num_key_value_heads": 4,
        "head_dim": 32,
        "rope_parameters": {"rope_type": "default", "rope_theta": 1000.0, "mrope_section": [6, 5, 5]},
    },
    "vision_config": {
        "hidden_size": 64,
        "intermediate_size": 128,
        "out_hidden_size": 128,
        "depth": 2,
        "num_heads": 2,
        "patch_size": 16,
        "temporal_patch_size": 1,
        "num_position_embeddings": 16,
        "deepstack_visual_indexes": [],
    },
    "tie_word_embeddings": True,
}


class Statistics(BaseModel, frozen=True):
    """An action is `centre` + `scale` x the head's output."""

    centre: list[float]
    scale: list[float]


class Design(BaseModel, frozen=True, extra="forbid"):
    """What a recipe chooses."""

    numbers: Literal["continuous", "text"] = "continuous"  # how states enter the prompt
    template: str = ""  # Jinja source; by default the one shipped for `numbers`
    views: list[Literal["scene", "wrist"]] = []  # by default those of the data
    image_size: tuple[Side, Side] = (64, 64)  # height, width
    keyframes: int = Field(default=MAX_KEYFRAMES, ge=2, le=MAX_KEYFRAMES)  # the most that a demonstration may have
    shown: Shown = "all"
    actions: Literal["heading", "end_effector", "joint"] = "heading"  # which is end_effector, turned with its yaw
    chunk: int = Field(default=8, ge=1, le=64)
    read_out: Literal["normed", "before_norm"] = "normed"
    qwen: dict[str, Any] = SMALL


class ModelConfig(Design, frozen=True):
    """A design, with what the data or an import adds."""

    action_size: int = 7
    joints: int = 0  # angles in a state
    statistics: Statistics | None = None
    binary_gripper: bool = False
    resize_through: list[tuple[int, int]] = []  # sizes that a picture takes on its way to `image_size`
    needs_tuning: bool = False  # the weights were trained with another template

    @model_validator(mode="after")
    def _check_image_size(self) -> Self:
        if any(side % self.token_side for side in self.image_size):
            raise ValueError(f"image_size must be a multiple of {self.token_side}")
        return self

    @property
    def token_side(self) -> int:
        """Pixels along a picture token, which is 2 x 2 patches."""
        return 2 * int(self.qwen["vision_config"]["patch_size"])

    @property
    def token_grid(self) -> tuple[int, int]:
        return self.image_size[0] // self.token_side, self.image_size[1] // self.token_side


def read_config(folder: Path) -> ModelConfig:
    """Without loading the weights."""
    return ModelConfig.model_validate(files.read(folder / MODEL_FILE, "model")[1]["config"])


def shipped_template(numbers: str) -> str:
    return (RECIPES / f"{numbers}.jinja").read_text("utf-8")
