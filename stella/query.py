"""What the model is asked."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stella.config import ModelConfig
from stella.demonstration import MAX_INSTRUCTION, Demonstration, Shown
from stella.errors import StellaError
from stella.states import STATE_SIZE


class Query(NamedTuple):
    images: Sequence[np.ndarray]  # uint8 RGB of any size, one for each of the model's views
    state: np.ndarray  # a row as in `stella.states`, in the frame that the demonstration is in
    instruction: str
    demonstration: Demonstration | None = None
    shown: Shown | None = None  # by default the model's own setting

    def check(self, config: ModelConfig) -> None:
        if len(self.images) != len(config.views) or not all(map(_is_picture, self.images)):
            raise StellaError(f"Give one uint8 RGB picture (height, width, 3) for each of: {', '.join(config.views)}.")
        if self.state.shape != (STATE_SIZE + config.joints,) or not np.isfinite(self.state).all():
            raise StellaError(f"Give a finite state of the gripper, with {config.joints} joint angles.")
        if not self.instruction.strip() or len(self.instruction) > MAX_INSTRUCTION:
            raise StellaError(f"Give an instruction of 1 to {MAX_INSTRUCTION} characters.")


def _is_picture(image: np.ndarray) -> bool:
    return image.dtype == np.uint8 and image.ndim == 3 and image.shape[2] == 3 and image.size > 0
