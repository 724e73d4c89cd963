"""One scored episode in LIBERO: the place where the simulator, the skills and the orchestrator meet."""

import time
from collections.abc import Callable, Sequence

from lilo.episodes.ablations import ablated_executor
from lilo.episodes.disturbances import Disturbed
from lilo.episodes.planning import replanner
from lilo.episodes.scoring import Judge, Scorer
from lilo.episodes.senses import perceive, verification
from lilo.episodes.tape import Tape
from lilo.episodes.world import start, stock_cameras, world_for
from lilo.records import Episode, Trajectory, Trial
from orchestrator.events import Event, Listener, Stage, StageStarted
from orchestrator.machine import ABLATIONS, Orchestrator, Recovery
from perception.scene import Redrawn
from robots.libero.cameras import WRIST
from skills.policy import Policy
from skills.ways import Guide


def play(
    trial: Trial,
    guide: Guide,
    policy: Policy,
    listeners: Sequence[Listener] = (),
    should_stop: Callable[[], bool] = lambda: False,
) -> tuple[Episode, Trajectory]:
    task, skills, options = trial.task, trial.skills, trial.options
    simulator, truth = world_for(task)
    perception = perceive(trial, policy.image_size)
    if perception is truth and getattr(policy, "full_fidelity", False):
        perception = Redrawn(truth, lambda keep, size: stock_cameras(simulator).picture(WRIST, size, keep))
    started, judge = time.perf_counter(), Judge(simulator, truth, task, options.kinds)
    tape, scorer = Tape(trial, start(trial, simulator), started), Scorer(simulator, judge, skills)
    robot, strict = Disturbed(simulator, perception, skills, options.disturb, trial.seed), False

    def note_demonstration(event: Event) -> None:
        if isinstance(event, StageStarted) and event.stage is Stage.INTERACTING:
            tape.follows(executor.way.demonstration)

    if not (trial.planning and trial.planning.problem):
        with tape.running(should_stop), robot.looking_changed():
            simulator.settle()
            verifier = verification(options.sensing)
            executor = ablated_executor(options.ablate, robot, robot.perception, guide, policy, trial.seed, verifier)
            recovery = ABLATIONS.get(options.ablate or "", Recovery.FULL)
            heard = [scorer.on_event, tape.on_event, note_demonstration, robot.on_event, *listeners]
            orchestrator = Orchestrator(executor, task.layout, heard, recovery, options.kinds)
            with simulator.watched_by(scorer.on_step):
                orchestrator.run(skills, [replanner(trial, perception)] * options.replans)
            strict = judge.strict_success()
    progress = scorer.passed / len(skills) if skills else 1.0
    if trial.planning and not trial.planning.right:  # a plan earns only the share of the goal that it would meet
        progress *= 0 if trial.planning.problem else 1 - len(trial.planning.unmet) / len(task.goal)
        strict = strict and bool(scorer.replans)
    return tape.finish(
        success=progress == 1,
        progress=progress,
        strict_success=strict,
        first_attempt_success=progress == 1 and not scorer.failures,
        failures=scorer.failures,
        replans=scorer.replans,
        faults=robot.faults,
        reaches=scorer.reaches,
        touching_reaches=scorer.touching_reaches,
        working_steps=scorer.steps,
    )
