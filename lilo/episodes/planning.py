"""Planning an episode from words: after the reset, from perception, and before the robot moves."""

from collections.abc import Sequence
from dataclasses import replace

from lilo.episodes.planners import Verdict, ask, load_planner
from lilo.episodes.senses import perceive
from lilo.episodes.world import fine_cameras, overview, start, world_for
from lilo.records import Planning, Trial
from lilo.tasks.sequences import outcome, unmet
from orchestrator.machine import Replan
from orchestrator.planner import plan
from orchestrator.request import Request
from orchestrator.state import InvalidPlan, State
from orchestrator.whereabouts import whereabouts
from perception.scene import Perception
from skills.kinds import Skill

_PICTURE_SIZE = (512, 384)


def planned(trial: Trial) -> Trial:
    """The trial with its planner's skills. If its task has no goal, their outcome becomes the goal."""
    if trial.options.symbolic:
        return trial
    task = trial.task
    load_planner(trial.options)  # a mistake in naming it shows before the scene is built
    start(trial, world_for(task)[0]).settle()
    verdict = _ask(trial, perceive(trial), task.state())
    if not task.goal:
        task = task.model_copy(update={"goal": list(map(" ".join, outcome(task, verdict.skills)))})
    missing = list(map(" ".join, unmet(task, verdict.skills)))
    at_once = bool(verdict.first) and not unmet(task, verdict.first)
    record = Planning(list(map(str, verdict.skills)), verdict.rejected, verdict.problem, missing, at_once)
    return replace(trial, task=task, skills=verdict.skills, planning=record)


def replanner(trial: Trial, perception: Perception) -> Replan:
    def replan(state: State, failed: Sequence[Skill]) -> list[Skill]:
        if trial.options.symbolic:
            return plan(trial.task.goal_facts, state, trial.options.kinds, failed)
        if (verdict := _ask(trial, perception, state, failed)).problem:
            raise InvalidPlan(verdict.problem)
        return verdict.skills

    return replan


def _ask(trial: Trial, perception: Perception, state: State, failed: Sequence[Skill] = ()) -> Verdict:
    options, (simulator, _) = trial.options, world_for(trial.task)
    picture = fine_cameras(simulator).picture(overview(simulator), *_PICTURE_SIZE) if options.picture else None
    places = whereabouts(state.layout, scene := perception.scene())
    request = Request(trial.task.instruction, state, scene, options.kinds, places, picture, trial.skills, failed)
    return ask(load_planner(options), request, options.implied)
