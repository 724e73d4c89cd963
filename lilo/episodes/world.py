"""The simulated scene of a task, and the start of a trial in it."""

import gc
from functools import lru_cache
from typing import Any

from lilo.records import Trial
from lilo.tasks.bddl import LIBERO_PREDICATES, in_libero_terms, to_bddl
from lilo.tasks.catalog import category_of
from lilo.tasks.standard import initial_states
from lilo.tasks.task import Task
from perception.models import Model, Workspace
from robots.libero.cameras import Cameras, look_at
from robots.libero.detail import FINE, WHOLE
from robots.libero.fidelity import StockCameras
from robots.libero.knowledge import describe_object, describe_workspace
from robots.libero.oracle import Oracle
from robots.libero.rig import Rig
from robots.libero.simulator import Simulator
from robots.libero.twin import Twin

_worlds: dict[str, tuple[Simulator, Oracle]] = {}


def world_for(task: Task) -> tuple[Simulator, Oracle]:
    """Tasks that differ only in their goal share a scene. Only the latest is kept."""
    if (bddl := _scene(task)) not in _worlds:
        replacing = bool(_worlds)
        _worlds.clear()
        for cache in (fine_cameras, stock_cameras, rig, knowledge):
            cache.cache_clear()
        if replacing:
            gc.collect()  # frees the last scene's OpenGL contexts
        _worlds[bddl] = build(task)
    _set_goal(_worlds[bddl][0], task)
    return _worlds[bddl]


def build(task: Task) -> tuple[Simulator, Oracle]:
    """A scene that nothing else shares."""
    simulator = Simulator(_scene(task))
    _set_goal(simulator, task)
    return simulator, Oracle(simulator)


def start(trial: Trial, simulator: Simulator) -> Simulator:
    """Lay the trial's scene out, and do not settle it yet."""
    stored = initial_states(trial.task.initial_states) if trial.task.initial_states else None
    simulator.reset(trial.seed, None if stored is None else stored[(trial.options.seed + trial.number) % len(stored)])
    return simulator


@lru_cache(maxsize=1)
def fine_cameras(simulator: Simulator) -> Cameras:
    return Cameras(simulator, Twin(simulator, FINE))


@lru_cache(maxsize=1)
def stock_cameras(simulator: Simulator) -> StockCameras:
    return StockCameras(simulator)


@lru_cache(maxsize=1)
def rig(simulator: Simulator) -> Rig:
    return Rig(simulator)


@lru_cache(maxsize=1)
def knowledge(simulator: Simulator) -> tuple[Workspace, dict[str, Model]]:
    """The scene's workspace, and a model of each kind of object in it."""
    examples = {category_of(name): name for name in simulator.roots}
    twin = Twin(simulator, WHOLE)
    models = {kind: describe_object(simulator, twin, name, kind).prepared() for kind, name in examples.items()}
    return describe_workspace(simulator), models


def overview(simulator: Simulator) -> Any:
    """A camera that faces the robot across the table."""
    return look_at(simulator.arm.world_from_base[:3, 3] + [0.45, 0, 0.15], 1.45, 180, -38)


def _scene(task: Task) -> str:
    return to_bddl(task.model_copy(update={"instruction": "", "goal": []}))


def _set_goal(simulator: Simulator, task: Task) -> None:
    goal = [in_libero_terms(fact, task) for fact in task.goal_facts if fact[0] in LIBERO_PREDICATES]
    simulator.env.parsed_problem["goal_state"] = goal
