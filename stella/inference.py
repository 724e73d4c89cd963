"""Acting with a trained model: one forward pass per chunk, and no decoding."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from stella.demonstration import Demonstration
from stella.encoding import headings, live_features, turn_actions
from stella.model import Prefix, StellaVLA


class Stella:
    def __init__(self, folder: Path) -> None:
        self._model = StellaVLA.load(folder).eval()
        self.image_size = self._model.config.image_size
        self._prefix = lru_cache(maxsize=256)(self._embed_prefix)

    def act(self, image: np.ndarray, state: np.ndarray, instruction: str, demonstration: Demonstration) -> np.ndarray:
        """A chunk of actions (8, 7) in the axes of the frame that `state` and the demonstration are in."""
        features = live_features(state[None], demonstration, self._model.config.keyframes)
        with torch.inference_mode(), _one_thread():
            prefix = self._prefix(demonstration, instruction)
            chunk = self._model(prefix, torch.tensor(image)[None, None], torch.from_numpy(features)[None])[0]
        return turn_actions(chunk.numpy(), headings(state[None]).swapaxes(1, 2))[0]

    def _embed_prefix(self, demonstration: Demonstration, instruction: str) -> Prefix:
        return self._model.embed_prefix([demonstration], [instruction])


@contextmanager
def _one_thread() -> Iterator[None]:
    """At this size more threads only wait for each other, and the result would depend on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
