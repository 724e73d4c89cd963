"""Speed, side by side with stock LIBERO on the same actions."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from lilo.episodes.episode import play
from lilo.options import Options
from lilo.policies.loading import load_policy
from lilo.records import Episode, Trajectory, Trial
from lilo.runs.parallel import open_workers
from lilo.tasks.bddl import to_bddl
from lilo.tasks.orders import one_order
from lilo.tasks.task import Task
from robots.libero import stock
from robots.libero.simulator import Simulator

_BLOCK = 25  # steps that each side takes in turn, so that both meet the same machine load
_CAMERA_STEPS = 25


@dataclass(frozen=True)
class Timing:
    """Each pair is seconds for lilo, then for stock LIBERO."""

    task: str
    steps: int
    step: tuple[float, float]
    reset: tuple[float, float]
    episode: tuple[float, float]
    worker_bytes: int  # the most that the worker has used, over this task and those before it


def bench(tasks: Mapping[str, Task], policy: str, seed: int) -> Iterator[Timing]:
    with open_workers(1, isolate=True) as worker:
        for name, task in tasks.items():
            episode, trajectory, memory = worker.call(_second_episode, name, task, policy, seed)
            simulator, steps = Simulator(to_bddl(task)), episode.control_steps
            reset = median(_seconds(simulator.reset, episode.seed) for _ in range(5))

            env = stock.make_env(to_bddl(task))
            stock_reset = median(_seconds(env.reset) for _ in range(3))
            stock.start_replay(env, simulator.xml(), trajectory.states[0])
            blocks = np.array_split(trajectory.actions, steps // _BLOCK + 1)
            step, stock_step = np.sum(
                [[_stepping(side, block) for side in (simulator, env)] for block in blocks], axis=0
            )
            env.close()

            episode_pair = episode.seconds, steps * _stock_camera_step(task, simulator.xml(), trajectory)
            yield Timing(name, steps, (step / steps, stock_step / steps), (reset, stock_reset), episode_pair, memory)


def _second_episode(name: str, task: Task, policy: str, seed: int) -> tuple[Episode, Trajectory, int]:
    """The first episode of a process also loads compiled code, as stock's first step does; neither is timed."""
    for number in range(2):
        episode, trajectory = play(
            Trial(name, task, *one_order(name, task, None, seed), number, Options(seed=seed)), *load_policy(policy)
        )
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return episode, trajectory, 1024 * int(peak)


def _stock_camera_step(task: Task, xml: str, trajectory: Trajectory) -> float:
    """The mean time of stock steps with two 256 px cameras, from states spread over the episode."""
    env = stock.make_env(to_bddl(task), cameras=True)
    stock.start_replay(env, xml, trajectory.states[0])
    times = []
    for index in np.linspace(0, len(trajectory.actions) - 1, 1 + _CAMERA_STEPS).astype(int):
        env.set_state(trajectory.states[index])
        times.append(_seconds(env.step, trajectory.actions[index]))
    env.close()
    return float(np.mean(times[1:]))


def _stepping(side: Any, actions: np.ndarray) -> float:
    return sum(_seconds(side.step, action) for action in actions)


def _seconds(function: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started
