"""All that tells one StellaVLA from another. It is stored with the weights."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from stella import files
from stella.demonstration import MAX_KEYFRAMES, Shown
from stella.documents import ANY_CASE, Strict, in_units

MODEL_FILE = "model.safetensors"
RECIPES = Path(__file__).parent / "recipes"
Side = Annotated[int, Field(ge=32, le=2048), in_units("pixels")]
View = Annotated[Literal["scene", "wrist"], ANY_CASE]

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


class Design(Strict):
    """What a recipe chooses."""

    numbers: Annotated[Literal["continuous", "text"], ANY_CASE] = Field(
        default="continuous", description="How states enter the prompt."
    )
    template: str = Field(default="", description="The prompt's Jinja source; by default the one for `numbers`.")
    views: list[View] = Field(default=[], description="The cameras; by default those of the data.")
    image_size: tuple[Side, Side] = Field(default=(64, 64), description="Height and width, in pixels.")
    keyframes: int = Field(
        default=MAX_KEYFRAMES, ge=2, le=MAX_KEYFRAMES, description="The most that a demonstration may have."
    )
    shown: Annotated[Shown, ANY_CASE] = Field(default="all", description="How much of a demonstration is given.")
    actions: Annotated[Literal["heading", "end_effector", "joint"], ANY_CASE] = Field(
        default="heading", description="What is predicted. `heading` is `end_effector`, turned with the gripper's yaw."
    )
    chunk: int = Field(default=8, ge=1, le=64, description="Actions from one pass.")
    read_out: Annotated[Literal["normed", "before_norm"], ANY_CASE] = Field(
        default="normed", description="Whether the head reads after the final norm or before it."
    )
    qwen: dict[str, Any] = Field(default=SMALL, description="Arguments of Qwen3VLConfig, when there is no backbone.")


class ModelConfig(Design):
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
