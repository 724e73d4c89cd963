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
from orchestrator.events import Listener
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

    if not trial.unplanned:
        with tape.running(should_stop), robot.looking_changed():
            simulator.settle()
            verifier = verification(options.sensing)
            executor = ablated_executor(options.ablate, robot, robot.perception, guide, policy, trial.seed, verifier)
            recovery = ABLATIONS.get(options.ablate or "", Recovery.FULL)
            heard = [scorer.on_event, tape.on_event, tape.noting_demonstrations(executor), robot.on_event, *listeners]
            orchestrator = Orchestrator(executor, task.layout, heard, recovery, options.kinds)
            with simulator.watched_by(scorer.on_step):
                orchestrator.run(skills, [replanner(trial, perception)] * options.replans)
            strict = judge.strict_success()
    return tape.finish(**scorer.scores(trial, strict), faults=robot.faults, working_steps=scorer.steps)
