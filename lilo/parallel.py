"""Running jobs in worker processes."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORKER_BYTES = 2.5e9


def default_workers() -> int:
    """One per core, as far as half of the memory allows."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, min(len(os.sched_getaffinity(0)), int(memory / 2 / _WORKER_BYTES)))


@contextmanager
def worker_pool(workers: int) -> Iterator[Executor]:
    """Workers that leave Ctrl-C to this process, and that stop at once when it leaves the block."""
    others = set(multiprocessing.active_children())
    context = multiprocessing.get_context("spawn")  # an OpenGL context does not survive a fork
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield pool
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        pool.shutdown(cancel_futures=True)


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], workers: int) -> Generator[Result, None, None]:
    """The results as they finish. One worker means this process."""
    if min(workers, len(jobs)) <= 1:
        yield from map(work, jobs)
        return
    with worker_pool(workers) as pool:
        for future in as_completed(pool.submit(work, job) for job in jobs):
            yield future.result()
