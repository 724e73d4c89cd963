"""Running jobs in this process, in worker processes, or on a Ray cluster."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from pebble import ProcessExpired, ProcessPool

from lilo.errors import InputError
from stella.orphans import end_with_parent

Job = TypeVar("Job")
Result = TypeVar("Result")

TRIES = 3  # at a job whose worker dies
_CLOSING_SECONDS = 10
_WORKER_BYTES = 2.5e9
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "LP_NUM_THREADS": "0"}  # for the numerical libraries, and for Mesa


class WorkerDied(RuntimeError):
    pass


@dataclass(frozen=True)
class Workers:
    submit: Callable[..., Future[Any]]  # a function, then its arguments
    window: int  # the most jobs that are handed out at once
    deaths: tuple[type[Exception], ...] = ()  # what a future raises if its worker died

    def run(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[tuple[Job, Future[Result]]]:
        """Each job as it ends. One that has lost its worker `TRIES` times ends with `WorkerDied`."""
        waiting, running = deque((job, 1) for job in jobs), dict[Future[Result], tuple[Job, int]]()
        while waiting or running:
            while waiting and len(running) < self.window:
                entry = waiting.popleft()
                running[self.submit(work, entry[0])] = entry
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, tries = running.pop(future)
                if not isinstance(death := future.exception(), self.deaths):
                    yield job, future
                elif tries < TRIES:
                    waiting.appendleft((job, tries + 1))
                else:
                    yield job, _died(death)

    def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        future = self.submit(work, *arguments)
        return (_died(death) if isinstance(death := future.exception(), self.deaths) else future).result()


@contextmanager
def open_workers(
    count: int | None, ray: str | None = None, isolate: bool = False, files: Mapping[str, Path] | None = None
) -> Iterator[Workers]:
    """`count` workers, or one per core. A lone one is this process, unless `isolate`. `files` go to a cluster."""
    if count is not None and count < 1:
        raise InputError(f"Give at least 1 worker, not {count}.")
    if ray is not None:
        from lilo.runs import cluster

        with cluster.connect(ray, files or {}, _ONE_THREAD) as (submit, cores, deaths):
            yield Workers(submit, count or cores, deaths)
    elif (count := count or _one_per_core()) == 1 and not isolate:
        yield Workers(_here, 1)
    else:
        with patch.dict(os.environ, _ONE_THREAD | dict(os.environ)):
            # An OpenGL context does not survive a fork.
            pool = ProcessPool(count, initializer=_start_worker, context=multiprocessing.get_context("spawn"))
            try:
                yield Workers(lambda work, *arguments: pool.schedule(work, arguments), 2 * count, (ProcessExpired,))
            finally:
                pool.stop()
                # Joining ends the workers, then waits for the pool's threads, which Ctrl-C can leave stuck.
                (closing := threading.Thread(target=pool.join, daemon=True)).start()
                closing.join(_CLOSING_SECONDS)


def _one_per_core() -> int:
    """As far as half of the memory allows."""
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return max(1, min(len(os.sched_getaffinity(0)), int(memory / 2 / _WORKER_BYTES)))


def _here(work: Callable[..., Result], *arguments: Any) -> Future[Result]:
    future = Future[Result]()
    future.set_result(work(*arguments))
    return future


def _died(death: BaseException | None) -> Future[Any]:
    future, cause = Future[Any](), f"exit code {death.exitcode}" if isinstance(death, ProcessExpired) else "on Ray"
    remedy = "Look for a crash or a hang in native code, too little memory, or a script with no `__main__` guard."
    future.set_exception(WorkerDied(f"The worker died ({cause}). {remedy}"))
    return future


def _start_worker() -> None:
    gc.set_threshold(100_000)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # or it would pass for a policy's own `sys.exit`
    end_with_parent()
