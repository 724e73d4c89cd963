"""Turning what a client sends into a query, with its demonstration retrieved."""

import logging
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from stella import wire
from stella.config import ModelConfig
from stella.demonstration import Demonstration
from stella.errors import StellaError, reading
from stella.pool import Pool
from stella.query import Query
from stella.states import from_libero

log = logging.getLogger("stella")
_VARIANT = re.compile(r" (view|table|tb|light|add|level) ?\d.*")  # LIBERO-Plus appends its perturbation to the task


class Interpreter:
    def __init__(self, config: ModelConfig, pool: Pool) -> None:
        self._config, self._pool = config, pool
        self._retrieve = lru_cache(maxsize=4096)(self._best)
        self.keys = [*(wire.VIEW_KEYS[view] for view in config.views), wire.STATE_KEY, wire.PROMPT_KEY]
        self.keys += [wire.JOINTS_KEY] if config.joints else []

    def parse(self, observation: Mapping[str, Any]) -> Query:
        """Quick, and without the demonstration unless the client names one."""
        with reading("the observation", f"Send {', '.join(self.keys)}."):
            images = [_as_picture(observation[wire.VIEW_KEYS[view]]) for view in self._config.views]
            if wire.FULL_STATE_KEY in observation:
                state = np.array(observation[wire.FULL_STATE_KEY], np.float32)
            else:
                joints = np.asarray(observation[wire.JOINTS_KEY], float)[None] if self._config.joints else None
                state = from_libero(np.asarray(observation[wire.STATE_KEY], float)[None], joints)[0]
            prompt, key = observation[wire.PROMPT_KEY], observation.get(wire.DEMONSTRATION_KEY)
            named = None if key is None else self._pool.named(key)
            if key is not None and not named:
                raise StellaError("The server's pool lacks the demonstration asked for. Serve it with --pool.")
            query = Query(images, state, prompt.decode() if isinstance(prompt, bytes) else prompt, named)
            query.check(self._config)
            return query

    def is_known(self, query: Query) -> bool:
        """Otherwise `complete` may have to load and run the sentence encoder."""
        return bool(query.demonstration or self._pool.exact(query.instruction))

    def complete(self, query: Query) -> Query:
        return query if query.demonstration else query._replace(demonstration=self._retrieve(query.instruction))

    def _best(self, instruction: str) -> Demonstration | None:
        pool = self._pool
        found = pool.exact(instruction) or pool.exact(_VARIANT.sub("", instruction)) or pool.retrieve(instruction)
        if not found:
            log.warning("No demonstration is close enough to %r, so it runs without one.", instruction)
        return min(found, key=lambda each: each.cost, default=None)


def _as_picture(value: Any) -> np.ndarray:
    """openpi's servers also take floats from 0 to 1, and channels first."""
    image = np.asarray(value)
    if image.dtype.kind == "f":
        if not 0 <= image.min() <= image.max() <= 1:
            raise ValueError("a float picture must lie between 0 and 1")
        image = (255 * image).round().astype(np.uint8)
    return image.transpose(1, 2, 0) if image.ndim == 3 and image.shape[0] == 3 else image
