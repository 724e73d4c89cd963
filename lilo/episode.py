"""One scored episode in LIBERO: the place where the simulator, the skills and the orchestrator meet."""

import gc
import time
from collections.abc import Callable, Sequence

import numpy as np

from lilo.bddl import to_bddl
from lilo.disturbances import Disturbed
from lilo.records import Episode, Trajectory, Trial
from lilo.scoring import Scorer, strict_success
from lilo.task import Task
from orchestrator.events import Listener
from orchestrator.machine import ABLATIONS, Orchestrator, Recovery
from perception.poses import Array
from robots.libero.oracle import Oracle
from robots.libero.simulator import Simulator
from skills.executor import Executor
from skills.policy import Policy
from skills.ways import Guide

_worlds: dict[str, tuple[Simulator, Oracle]] = {}


class _Stopped(Exception):
    pass


def world_for(task: Task) -> tuple[Simulator, Oracle]:
    """A task's scene, built once. Only the latest is kept, as each takes hundreds of megabytes."""
    if (bddl := to_bddl(task)) not in _worlds:
        _worlds.clear()
        gc.collect()
        simulator = Simulator(bddl)
        _worlds[bddl] = simulator, Oracle(simulator)
    return _worlds[bddl]


def play(
    trial: Trial,
    guide: Guide,
    policy: Policy,
    listeners: Sequence[Listener] = (),
    should_stop: Callable[[], bool] = lambda: False,
) -> tuple[Episode, Trajectory]:
    """Run a trial. If `should_stop` turns true, it ends after that step with what it has achieved."""
    simulator, perception = world_for(trial.task)
    started, skills = time.perf_counter(), trial.skills
    simulator.reset(trial.seed)
    states, actions, scorer = [simulator.state()], [], Scorer(simulator, skills)

    def record(action: Array) -> None:
        actions.append(action)
        states.append(simulator.state())
        if should_stop():
            raise _Stopped

    strict = interrupted = False
    robot = Disturbed(simulator, perception, skills, trial.disturb, trial.seed)
    try:
        with simulator.watched_by(record):
            simulator.settle()
            executor = Executor(robot, perception, guide, policy, trial.seed)
            recovery = ABLATIONS[trial.ablate] if trial.ablate else Recovery.FULL
            with simulator.watched_by(scorer.on_step):
                Orchestrator(skills, executor, [scorer.on_event, robot.on_event, *listeners], recovery).run()
            strict = strict_success(simulator)
    except _Stopped:
        interrupted = True
    success = scorer.passed == len(skills)
    episode = Episode(
        task=trial.name,
        order=trial.order,
        trial=trial.number,
        seed=trial.seed,
        skills=list(map(str, skills)),
        success=success,
        progress=scorer.passed / len(skills),
        strict_success=strict,
        first_attempt_success=success and not scorer.failures,
        failures=scorer.failures,
        faults=robot.faults,
        reaches=scorer.reaches,
        touching_reaches=scorer.touching_reaches,
        control_steps=len(actions),
        seconds=time.perf_counter() - started,
        interrupted=interrupted,
    )
    return episode, Trajectory(np.array(states), np.array(actions))
