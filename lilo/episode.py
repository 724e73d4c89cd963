"""One scored episode in LIBERO: the place where the simulator, the skills and the orchestrator meet."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from lilo.disturbances import Disturbed
from lilo.planning import replanner
from lilo.records import Episode, Trajectory, Trial
from lilo.scoring import Scorer
from lilo.standard import step_limit
from lilo.suites import suite_of
from lilo.world import start, world_for
from orchestrator.events import Listener
from orchestrator.machine import ABLATIONS, Orchestrator, Recovery
from perception.poses import Array
from skills.executor import Executor
from skills.policy import Policy
from skills.ways import Guide


class _Stopped(Exception):
    pass


def play(
    trial: Trial,
    guide: Guide,
    policy: Policy,
    listeners: Sequence[Listener] = (),
    should_stop: Callable[[], bool] = lambda: False,
) -> tuple[Episode, Trajectory]:
    """Run a trial. If `should_stop` turns true, it ends after that step with what it has achieved."""
    task, skills, options = trial.task, trial.skills, trial.options
    simulator, perception = world_for(task)
    started = time.perf_counter()
    states, actions, scorer = [start(trial).state()], [], Scorer(simulator, perception, task, skills)

    def record(action: Array) -> None:
        actions.append(action)
        states.append(simulator.state())
        if should_stop():
            raise _Stopped

    strict = interrupted = False
    robot = Disturbed(simulator, perception, skills, options.disturb, trial.seed)
    try:
        if not (trial.planning and trial.planning.problem):
            with simulator.watched_by(record):
                simulator.settle()
                executor = Executor(robot, robot.perception, guide, policy, trial.seed)
                recovery = ABLATIONS.get(options.ablate or "", Recovery.FULL)
                heard = [scorer.on_event, robot.on_event, *listeners]
                orchestrator = Orchestrator(executor, task.layout, heard, recovery, options.kinds)
                with simulator.watched_by(scorer.on_step):
                    orchestrator.run(skills, [replanner(trial)] * options.replans)
                strict = scorer.strict_success(options.kinds)
    except _Stopped:
        interrupted = True
    progress = scorer.passed / len(skills) if skills else 1.0
    if trial.planning and not trial.planning.right:  # a plan earns only the share of the goal that it would meet
        progress *= 0 if trial.planning.problem else 1 - len(trial.planning.unmet) / len(task.goal)
        strict = strict and bool(scorer.replans)
    success = progress == 1
    episode = Episode(
        suite=suite_of(trial.name, task),
        task=trial.name,
        order=trial.order,
        trial=trial.number,
        seed=trial.seed,
        skills=list(map(str, skills)),
        success=success,
        progress=progress,
        strict_success=strict,
        first_attempt_success=success and not scorer.failures,
        failures=scorer.failures,
        replans=scorer.replans,
        faults=robot.faults,
        reaches=scorer.reaches,
        touching_reaches=scorer.touching_reaches,
        planning=trial.planning,
        control_steps=len(actions),
        working_steps=scorer.steps,
        step_limit=step_limit(task.initial_states) if task.initial_states else None,
        seconds=time.perf_counter() - started,
        interrupted=interrupted,
    )
    return episode, Trajectory(np.array(states), np.reshape(actions, (-1, 7)))
