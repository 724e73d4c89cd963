"""A step, a reset and a whole episode, against bare physics and against stock LIBERO on the same actions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from lilo.bench.rows import Row
from lilo.bench.turns import in_turns, processor_time
from lilo.episodes.episode import play
from lilo.episodes.senses import perceive
from lilo.options import Options
from lilo.policies.loading import load_policy
from lilo.records import Episode, Trajectory, Trial
from lilo.runs.parallel import open_workers
from lilo.tasks.bddl import to_bddl
from lilo.tasks.task import Task
from robots.libero import stock
from robots.libero.simulator import SUBSTEPS, Simulator

_CAMERA_STEPS = 25


def rows(tasks: Mapping[str, Task], options: Options) -> Iterator[Row | str]:
    """Episodes are timed in a worker, as `lilo eval` runs them."""
    with open_workers(1, isolate=True) as worker:
        for name, task in tasks.items():
            trial = Trial.first(name, task, options)
            worker.call(_timed_episode, trial)  # this loads compiled code, as stock's first step does
            seconds, episode, trajectory = worker.call(_timed_episode, replace(trial, number=1))
            simulator, env, steps = Simulator(to_bddl(task)), stock.make_env(to_bddl(task)), episode.control_steps
            reset, stock_reset = in_turns(partial(simulator.reset, episode.seed), env.reset, rounds=3)
            ours, bare, theirs = _replay(simulator, env, trajectory)
            env.close()
            drawing = steps * _stock_camera_step(task, simulator.xml(), trajectory)
            yield Row(f"{name}: a reset", reset, stock_reset, "stock LIBERO's")
            yield Row(f"{name}: a step", ours / steps, theirs / steps, "stock LIBERO's")
            yield Row(f"{name}: an episode", seconds, bare, "mj_step alone")
            yield Row(f"{name}: an episode", seconds, theirs, "stock steps")
            yield Row(f"{name}: an episode", seconds, drawing, "stock steps with cameras")
            yield f"{name}: {episode.working_steps / max(1, len(episode.skills)):.0f} control steps a skill"
        yield f"A worker's peak memory: {worker.call(_peak_bytes) / 1e9:.2f} GB"


def perception_rows(tasks: Mapping[str, Task], options: Options) -> Iterator[Row]:
    """Drawing the cameras' pictures is included."""
    with open_workers(1, isolate=True) as worker:
        for number, (name, task) in enumerate(tasks.items()):
            kinds = (Options(policy=options.policy, seed=options.seed, perception=kind) for kind in ("rgbd", "oracle"))
            trials = [Trial.first(name, task, kind) for kind in kinds]
            if not number:
                worker.call(_timed_episode, trials[0])
            seeing, knowing = (worker.call(_timed_episode, trial)[0] for trial in trials)
            yield Row(f"{name}: an episode from cameras alone", seeing, knowing, "one with true poses")


def _timed_episode(trial: Trial) -> tuple[float, Episode, Trajectory]:
    name: Any = trial.options.policy
    policy = load_policy(name)
    perceive(trial)  # builds the scene and its cameras
    started = processor_time()
    episode, trajectory = play(trial, *policy)
    return processor_time() - started, episode, trajectory


def _peak_bytes() -> int:
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(peak)


def _replay(simulator: Simulator, env: Any, trajectory: Trajectory) -> list[float]:
    """The seconds for all the actions: lilo's, bare physics' and stock LIBERO's.

    Bare physics is one call for each action, on lilo's model, from the state and with the torques that lilo reached.
    """
    stock.start_replay(env, simulator.xml(), trajectory.states[0])
    model, live, bare, total = simulator.model, simulator.data, mujoco.MjData(simulator.model), np.zeros(3)
    for action in trajectory.actions:
        for field in ("qpos", "qvel", "qacc_warmstart", "ctrl"):
            getattr(bare, field)[:] = getattr(live, field)
        physics = partial(mujoco.mj_step, model, bare, SUBSTEPS)
        total += in_turns(partial(simulator.step, action), physics, partial(env.step, action), rounds=1)
    return total.tolist()


def _stock_camera_step(task: Task, xml: str, trajectory: Trajectory) -> float:
    """The mean time of stock steps with two 256 px cameras, from states spread over the episode."""
    env = stock.make_env(to_bddl(task), cameras=True)
    stock.start_replay(env, xml, trajectory.states[0])
    times = []
    for index in np.linspace(0, len(trajectory.actions) - 1, 1 + _CAMERA_STEPS).astype(int):
        env.set_state(trajectory.states[index])
        times += in_turns(partial(env.step, trajectory.actions[index]), rounds=1)
    env.close()
    return float(np.mean(times[1:]))
