"""Making the next batches while the model learns from this one."""

import signal
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import numpy as np
import torch
from accelerate.utils import recursively_apply
from torch.utils.data import DataLoader

from stella.errors import StellaError
from stella.orphans import end_with_parent

Job = TypeVar("Job")
Made = TypeVar("Made")


def prefetched(make: Callable[[Job], Made], jobs: Sequence[Job], workers: int) -> Generator[Made, None, None]:
    """`map(make, jobs)`, worked out ahead by that many processes. What is made must depend on its job alone."""
    if not workers:
        yield from map(make, jobs)
        return
    loader: Any = DataLoader(
        jobs,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=partial(_send, make),
        num_workers=workers,
        multiprocessing_context="fork",  # open files of lessons cannot be pickled
        worker_init_fn=_start_worker,
        generator=torch.Generator(),  # or it would draw from the run's own
    )
    sent = iter(loader)
    try:
        with ThreadPoolExecutor(1) as thread:  # the loader takes a batch from its pipe only when it is asked for
            coming = thread.submit(next, sent, None)
            while (arrays := coming.result()) is not None:
                coming = thread.submit(next, sent, None)
                yield _receive(arrays)
    finally:
        del sent  # which ends the workers, even while a traceback holds this frame


def _start_worker(_number: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()


def _send(make: Callable[[Job], Any], job: Job) -> Any:
    """As arrays: each tensor would need shared memory, and a handshake with a busy worker."""
    try:
        return recursively_apply(torch.Tensor.numpy, make(job))
    except StellaError as error:  # the loader would bury its message in a traceback
        return error


def _receive(sent: Any) -> Any:
    if isinstance(sent, StellaError):
        raise sent
    return recursively_apply(torch.from_numpy, sent, test_type=lambda part: isinstance(part, np.ndarray))
