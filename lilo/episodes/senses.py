"""Building the perception and the verification that a perception file asks for."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from lilo.board import ask_whether
from lilo.episodes.perception_file import PerceptionFile
from lilo.episodes.world import knowledge, rig, world_for
from lilo.errors import InputError
from lilo.options import ORACLE, RGBD
from lilo.plugins import import_object
from lilo.records import Trial
from lilo.tasks.catalog import CATEGORIES, category_of
from lilo.tasks.task import Task
from perception.backends import Detector, PoseEstimator
from perception.cameras import Camera
from perception.clusters import Clusters
from perception.foundationpose import FoundationPose
from perception.matching import Matcher
from perception.models import Model, Thing, Workspace
from perception.own_backends import OwnDetector, OwnEstimator
from perception.own_meshes import read_mesh, remeshed
from perception.poses import UP, Array
from perception.posture import Posture
from perception.scene import Perception
from perception.sight import Sight
from perception.yoloe import Yoloe
from robots.libero.simulator import Simulator
from robots.proprioception import Proprioception
from skills.verification import Verification, geometric

_STOREY = 0.05  # something that starts on another object is taken to be this much higher


def perceive(trial: Trial, wrist_size: int = 0) -> Perception:
    """For one episode in LIBERO. It takes no picture until it is asked something."""
    sensing, (simulator, truth) = trial.options.sensing, world_for(trial.task)
    if sensing.source == ORACLE:
        return truth
    cameras, posture = rig(simulator).cameras(trial.seed, wrist_size), Proprioception(simulator, simulator.now)
    return sight(sensing, cameras, posture, *known(sensing, trial.task, simulator))


def sight(
    sensing: PerceptionFile,
    cameras: Sequence[Camera],
    posture: Callable[[], Posture],
    things: Sequence[Thing],
    workspace: Workspace,
) -> Perception:
    """For one episode on any robot."""
    if sensing.source != RGBD:
        started = _own(sensing.source, "start").start(cameras, posture, things, workspace)
        return _having(f"What {sensing.source} starts", started, "scene", "glance", "cloud", "wrist_view")
    return Sight(cameras, posture, things, workspace, *back_ends(sensing), sensing.depth_noise)


def known(sensing: PerceptionFile, task: Task, simulator: Simulator) -> tuple[list[Thing], Workspace]:
    """What perception is told. The simulator is only the catalogue that the meshes are read from."""
    workspace, models = knowledge(simulator)
    chosen = {kind: _model(sensing, models[kind]) for kind in set(map(category_of, task.objects))}

    def start(name: str) -> Array:
        """The middle of its starting area, or above that of whatever bears it."""
        at = task.objects[name]
        if at.x and at.y:
            return np.append(np.mean([at.x, at.y], axis=1) + simulator.env.workspace_offset[:2], workspace.table_height)
        owner = str(task.layout.owner(support := str(at.on or at.inside)))
        model = models[category_of(owner)]
        site = model.sites.get(support.removeprefix(owner))
        return start(owner) + UP * (site.pose[:3, 3] @ model.up if site else _STOREY)

    return [Thing(name, category_of(name), chosen[category_of(name)], start(name)) for name in task.objects], workspace


def check_sensing(sensing: PerceptionFile) -> None:
    """Refuse what cannot be loaded, before any scene is built."""
    verification(sensing)
    if sensing.source == RGBD:
        back_ends(sensing)
    elif sensing.source != ORACLE:
        _own(sensing.source, "start")


def verification(sensing: PerceptionFile) -> Verification:
    if sensing.verification == "operator":
        return Verification(None, _ask_operator)
    verifier = geometric if sensing.verifier == "geometric" else _own(sensing.verifier, "__call__")
    return Verification(verifier, _ask_operator if sensing.verification == "assisted" else None)


@cached(LRUCache(1), key=PerceptionFile.model_dump_json)
def back_ends(sensing: PerceptionFile) -> tuple[Detector, PoseEstimator]:
    """Loaded once for all episodes."""
    return _detector(sensing), _estimator(sensing)


def _detector(sensing: PerceptionFile) -> Detector:
    if settings := sensing.yoloe:
        words = {kind: category.label for kind, category in CATEGORIES.items()} | settings.prompts
        examples = (settings.examples.picture, settings.examples.boxes) if settings.examples else None
        return Yoloe(settings.weights, words, settings.embeddings, examples, settings.threshold)
    name = sensing.detector
    return Clusters() if name == "clusters" else OwnDetector(name, _own(name, "detect"))


def _estimator(sensing: PerceptionFile) -> PoseEstimator:
    if sensing.foundationpose:
        return FoundationPose(**dict(sensing.foundationpose))
    name = sensing.pose_estimator
    return Matcher() if name == "matching" else OwnEstimator(name, _own(name, "register", "track"))


@cached(LRUCache(32), key=lambda sensing, model: (str(sensing.meshes), model))
def _model(sensing: PerceptionFile, model: Model) -> Model | None:
    if model.kind not in sensing.meshes:
        return model
    own = sensing.meshes[model.kind]
    return remeshed(model, read_mesh(own.file, own.scale)).prepared() if own else None


def _own(name: str, *methods: str) -> Any:
    return _having(name, import_object(name), *methods)


def _having(name: str, found: Any, *methods: str) -> Any:
    for method in methods:
        if not callable(getattr(found, method, None)):
            raise InputError(f"{name} needs a method `{method}`. See docs/perception.md.")
    return found


def _ask_operator(skill: object) -> bool:
    return ask_whether(f"Did `{skill}` succeed?")
