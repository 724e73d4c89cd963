"""The shipped model in a second process, which loads torch while this one builds the scene and starts to reach."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING

from lilo.paths import SHIPPED
from lilo.runs.parallel import Workers, open_workers

if TYPE_CHECKING:
    import numpy as np

    from stella.config import ModelConfig
    from stella.inference import Stella
    from stella.query import Query


class ModelBeside:
    """It answers as `Stella` does."""

    running: "ModelBeside | None" = None

    def __init__(self, worker: Workers) -> None:
        self._worker = worker
        worker.submit(_load)

    @cached_property
    def config(self) -> "ModelConfig":
        from stella.config import read_config

        return read_config(SHIPPED)

    def locate(self, query: "Query") -> "np.ndarray":
        return self._worker.call(_ask, "locate", query)

    def act(self, query: "Query") -> "np.ndarray":
        return self._worker.call(_ask, "act", query)


@contextmanager
def shipped_model_beside() -> Iterator[None]:
    """For one run in a process that has only just started. Over many, the messages would cost more than this saves."""
    with open_workers(1, isolate=True) as worker:
        ModelBeside.running = ModelBeside(worker)
        try:
            yield
        finally:
            ModelBeside.running = None


def _load() -> None:
    _model()


def _ask(method: str, query: "Query") -> "np.ndarray":
    return getattr(_model(), method)(query)


@cache
def _model() -> "Stella":
    from stella.inference import Stella

    return Stella.load(SHIPPED)
