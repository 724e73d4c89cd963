"""What camera perception adds to an episode, in processor time: python scripts/time_perception.py [TASK...]

Each task's first order is run with both kinds of perception. Drawing the cameras' pictures is included.
"""

import sys
import time

import numpy as np

from lilo.episodes.episode import play
from lilo.episodes.senses import perceive
from lilo.options import Options
from lilo.policies.loading import load_policy
from lilo.records import Trial
from lilo.tasks.library import find_tasks
from lilo.tasks.orders import one_order
from lilo.tasks.task import Task


def seconds(name: str, task: Task) -> np.ndarray:
    """With `oracle`, then with `rgbd`."""
    taken = []
    for perception in ("oracle", "rgbd"):
        trial = Trial(name, task, *one_order(name, task, None, 0), 0, Options(perception=perception))
        perceive(trial)  # builds the scene, the cameras and the models
        policy, started = load_policy("stella"), time.process_time()
        play(trial, *policy)
        taken.append(time.process_time() - started)
    return np.array(taken)


def report(name: str, taken: np.ndarray) -> None:
    print(f"{name}: oracle {taken[0]:.1f} s, rgbd {taken[1]:.1f} s, {taken[1] / taken[0]:.2f} times", flush=True)


if __name__ == "__main__":
    tasks, total = find_tasks(sys.argv[1:] or ["benchmark"]), np.zeros(2)
    seconds(*next(iter(tasks.items())))  # loads the compiled code
    for name, task in tasks.items():
        report(name, taken := seconds(name, task))
        total += taken
    report("All", total)
