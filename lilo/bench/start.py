"""How soon a new process answers, or moves the robot. These times are on the wall clock."""

import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from lilo.bench.rows import Row
from lilo.bench.turns import in_turns, python
from lilo.options import Options
from lilo.runs.parallel import open_workers
from lilo.tasks.bddl import to_bddl
from lilo.tasks.task import Task

_QUICK = {
    "import lilo": ("-c", "import lilo"),
    "lilo --help": ("-m", "lilo", "--help"),
    "lilo tasks": ("-m", "lilo", "tasks"),
}
_RUN_AND_TELL = """
import sys, time
from robots.watching import Watched

def tell(action):
    if action[:6].any():
        print(time.monotonic(), file=sys.stderr)

Watched._watchers = (tell,)
from lilo.__main__ import main
main()
"""


def rows(tasks: Mapping[str, Task], options: Options) -> Iterator[Row]:
    sides = (python(*arguments) for arguments in _QUICK.values())
    *ours, bare = in_turns(*sides, python("-c", "import pydantic, rich"), rounds=15, clock=time.perf_counter)
    yield from (Row(what, seconds, bare, "import pydantic, rich") for what, seconds in zip(_QUICK, ours, strict=True))
    for name, task in tasks.items():
        _first_motion(task, options)  # fills the caches
        with open_workers(1, isolate=True) as worker:
            building = worker.call(_stock_start, to_bddl(task))
        yield Row(f"{name}: a second `lilo run` moves", _first_motion(task, options), building, "stock build and reset")


def _first_motion(task: Task, options: Options) -> float:
    """From the start of the process to the first command that moves the arm."""
    with TemporaryDirectory() as folder:
        (file := Path(folder) / "task.yaml").write_text(task.model_dump_json(exclude_unset=True))
        run = ["run", file, "--policy", str(options.policy), "--seed", str(options.seed), "--out", Path(folder) / "run"]
        command, started = [sys.executable, "-c", _RUN_AND_TELL, *map(str, run)], time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            assert process.stderr
            moved = process.stderr.readline()
            process.kill()
    return float(moved) - started


def _stock_start(bddl: str) -> float:
    """With no cameras, and without the time to import LIBERO."""
    from robots.libero import stock

    stock.import_libero()
    started = time.perf_counter()
    stock.make_env(bddl).reset()
    return time.perf_counter() - started
