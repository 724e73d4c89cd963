"""Timing things in turn, so that all meet the same load."""

import os
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np


def processor_time() -> float:
    """Of this process, and of the children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def in_turns(*sides: Callable[[], object], rounds: int, clock: Callable[[], float] = processor_time) -> list[float]:
    """The median seconds of each side."""
    times = np.zeros((rounds, len(sides)))
    for row in times:
        for number, side in enumerate(sides):
            started = clock()
            side()
            row[number] = clock() - started
    return np.median(times, axis=0).tolist()


def python(*arguments: object) -> Callable[[], object]:
    """A side that is a new process."""
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
