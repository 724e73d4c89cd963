"""One scored episode in LIBERO: the place where the simulator, the skills and the orchestrator meet."""

import gc
import time
from collections.abc import Callable, Sequence

import numpy as np

from lilo.bddl import to_bddl
from lilo.disturbances import Disturbed
from lilo.records import Episode, Trajectory, Trial
from lilo.scoring import Scorer
from lilo.standard import initial_states
from lilo.task import Task
from orchestrator.events import Listener
from orchestrator.machine import ABLATIONS, Orchestrator, Recovery
from orchestrator.planner import plan
from orchestrator.state import State
from perception.poses import Array
from robots.libero.oracle import Oracle
from robots.libero.simulator import Simulator
from skills.executor import Executor
from skills.kinds import Skill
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
    started, task, skills = time.perf_counter(), trial.task, trial.skills
    stored = initial_states(task.initial_states) if task.initial_states else None
    simulator.reset(trial.seed, None if stored is None else stored[(trial.run_seed + trial.number) % len(stored)])
    states, actions, scorer = [simulator.state()], [], Scorer(simulator, perception, task, skills)

    def replan(state: State, failed: Sequence[Skill]) -> list[Skill]:
        return plan(task.goal_facts, state, trial.kinds, failed)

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
            executor = Executor(robot, robot.perception, guide, policy, trial.seed)
            recovery = ABLATIONS[trial.ablate] if trial.ablate else Recovery.FULL
            heard = [scorer.on_event, robot.on_event, *listeners]
            with simulator.watched_by(scorer.on_step):
                Orchestrator(executor, task.layout, heard, recovery, trial.kinds).run(skills, [replan] * trial.replans)
            strict = scorer.strict_success(trial.kinds)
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
        progress=scorer.passed / len(skills) if skills else 1.0,
        strict_success=strict,
        first_attempt_success=success and not scorer.failures,
        failures=scorer.failures,
        replans=scorer.replans,
        faults=robot.faults,
        reaches=scorer.reaches,
        touching_reaches=scorer.touching_reaches,
        control_steps=len(actions),
        seconds=time.perf_counter() - started,
        interrupted=interrupted,
    )
    return episode, Trajectory(np.array(states), np.array(actions))
