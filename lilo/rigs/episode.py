"""One episode on a robot file's robot. However it ends once it has begun, the arm holds and a record comes back."""

import gc
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from lilo.board import skill_display
from lilo.episodes.planning import planned, replanner
from lilo.episodes.tape import Tape
from lilo.errors import InputError, one_line
from lilo.interrupts import TimeUp
from lilo.records import Episode, Trajectory, Trial
from lilo.rigs.rig import Rig
from lilo.rigs.scene import open_scene
from lilo.rigs.scoring import Referee
from lilo.rigs.stages import RigStages
from orchestrator.events import Listener
from orchestrator.machine import Orchestrator
from perception.errors import PerceptionError
from robots.interface import RobotFault, SetupError, Unstable
from skills.policy import Policy, PolicyError
from skills.ways import Guide
from stella.errors import StellaError

_EXPLAINED = (RobotFault, SetupError, PerceptionError, PolicyError, StellaError, InputError, Unstable, TimeUp)


def play(
    trial: Trial,
    guide: Guide,
    policy: Policy,
    listeners: Sequence[Listener] = (),
    watch: Callable[[Rig], None] = lambda rig: None,
    show: bool = False,
    real_time: bool = False,
) -> tuple[Episode, Trajectory]:
    """`watch` is called after each tick. `real_time` keeps a virtual Piper to the wall clock."""
    trial = trial if trial.planning else planned(trial)
    options, skills, title = trial.options, trial.skills, f"{trial.name}, {trial.order}"
    warning = f"Reset the scene for {title}, trial {trial.number + 1}. The arm will then move, and its gripper open."
    with open_scene(trial, warning, real_time) as (rig, perception):
        robot, stages = rig.robot, RigStages(rig, perception, guide, policy, trial)
        if not trial.unplanned:
            robot.guard.start()
        tape, referee = Tape(trial, robot, time.perf_counter()), Referee(trial, rig)
        strict, stopped, interrupted = False, None, False
        try:
            with ExitStack() as stack:
                gc.freeze()  # or a full collection, over all of torch, would take several ticks
                stack.callback(gc.unfreeze)
                stack.callback(robot.guard.hold)
                stack.enter_context(tape.running(lambda: False))
                stack.enter_context(robot.watched_by(referee.on_tick))
                stack.enter_context(robot.watched_by(lambda _: watch(rig)))
                board = stack.enter_context(skill_display(title, skills, show and bool(skills)))
                heard = [referee.on_event, tape.on_event, tape.noting_demonstrations(stages), board, *listeners]
                orchestrator = Orchestrator(stages, trial.task.layout, heard, kinds=options.kinds)
                replans = [replanner(trial, perception)] * options.replans
                if done := not trial.unplanned and orchestrator.run(skills, replans):
                    stages.go_home()
            strict = done and referee.goal_holds()
        except KeyboardInterrupt:
            interrupted = True
        except (Exception, SystemExit, TimeUp) as error:
            stopped = _explain(error)
        episode, trajectory = tape.finish(**referee.scores(strict), stopped=stopped, working_steps=0)
    return episode.model_copy(update={"interrupted": interrupted, "working_steps": episode.control_steps}), trajectory


def _explain(error: BaseException) -> str:
    if isinstance(error, _EXPLAINED):
        return str(error)
    logging.getLogger("lilo").error("The episode was stopped by this error:", exc_info=error)
    return one_line(error)
