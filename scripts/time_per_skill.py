"""Processor time and memory for each skill of the 32-skill task, beside tasks of four skills. The teacher acts."""

import resource
import time
from dataclasses import replace

from lilo.episode import play
from lilo.library import find_task
from lilo.options import Options
from lilo.orders import one_order
from lilo.policies import load_policy
from lilo.records import Trial

TRIALS = 2


def measure(name: str, count: int) -> None:
    _, task = find_task(name)
    order, skills = one_order(name, task, None, 0)
    trial = Trial(name, task, order, skills[:count], options=Options(policy="teacher", seed=1))
    play(replace(trial, skills=trial.skills[:2]), *load_policy("teacher"))  # builds the scene
    started = time.process_time()
    steps = sum(play(replace(trial, number=n), *load_policy("teacher"))[0].control_steps for n in range(TRIALS))
    seconds, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{name}, {count} skills: {seconds / TRIALS / count:.2f} s a skill, {1e3 * seconds / steps:.1f} ms a step, "
        f"{peak:.2f} GB at the peak so far"
    )


if __name__ == "__main__":
    measure("soup-and-cheese", 4)
    measure("clear-the-kitchen", 4)
    measure("clear-the-kitchen", 32)
