"""Processor time and memory for each skill of the 32-skill task, beside tasks of four skills. The teacher acts."""

import resource
import time
from collections.abc import Iterator, Sequence

from lilo.episodes.world import world_for
from lilo.tasks.library import find_task
from lilo.tasks.orders import one_order
from orchestrator.machine import Orchestrator
from skills.executor import Executor
from skills.kinds import Skill
from skills.teacher.expert import Teacher

SEEDS = range(3)


def pieces(skills: Sequence[Skill], length: int) -> Iterator[Sequence[Skill]]:
    """Each has one skill more where it would otherwise end with a pick."""
    while skills:
        end = length + any(last.picks for last in skills[length - 1 : length])
        yield skills[:end]
        skills = skills[end:]


def measure(name: str, count: int, length: int) -> None:
    """The task's first `count` skills, as separate tasks of `length` that follow each other in one scene."""
    _, task = find_task(name)
    skills, teacher = one_order(name, task, None, 0)[1][:count], Teacher()
    simulator, truth = world_for(task)
    seconds = steps = unfinished = 0.0
    for seed in SEEDS:
        simulator.reset(seed)
        simulator.settle()
        started, began = time.process_time(), simulator.data.time
        for piece in pieces(skills, length):
            unfinished += not Orchestrator(Executor(simulator, truth, teacher, teacher, seed), task.layout).run(piece)
        seconds, steps = seconds + time.process_time() - started, steps + 20 * (simulator.data.time - began)
    done, peak = len(SEEDS) * count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"{name}, {count} skills, {length} at a time: {seconds / done:.2f} s and {steps / done:.0f} steps a skill, "
        f"{1e3 * seconds / steps:.1f} ms a step, {peak:.2f} GB at the peak so far, {unfinished:.0f} tasks unfinished"
    )


if __name__ == "__main__":
    measure("soup-and-cheese", 2, 2)  # loads the compiled code
    measure("soup-and-cheese", 4, 4)
    measure("clear-the-kitchen", 4, 4)
    measure("clear-the-kitchen", 32, 4)
    measure("clear-the-kitchen", 32, 32)
