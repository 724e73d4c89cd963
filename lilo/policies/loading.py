"""What `--policy` names: the teacher, a StellaVLA checkpoint, a server, or a user's own object."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lilo.errors import InputError, unknown
from lilo.paths import SHIPPED
from lilo.plugins import MAX_IMAGE_SIZE, check_actor, import_object, is_reference
from lilo.policies.beside import ModelBeside
from lilo.policies.retrieval import PoolGuide
from lilo.runs.provenance import checkpoint_of, taught_files
from perception.poses import Array, Pose
from robots.interface import GripperState
from skills.kinds import Skill
from skills.policy import Observation, Policy
from skills.teacher.expert import Teacher
from skills.ways import Guide
from stella.demonstration import Shown
from stella.pool import POOL_FOLDER, Pool
from stella.query import Query
from stella.states import pack_state

if TYPE_CHECKING:
    from stella.inference import Stella

OPEN_LOOP = 4  # actions of a chunk that run before the model looks again


def state_row(gripper: GripperState) -> np.ndarray:
    return pack_state(gripper.pose, gripper.velocity, gripper.opening, gripper.commanded_opening)


@dataclass(frozen=True)
class StellaPolicy:
    model: "Stella | ModelBeside"
    shown: Shown | None = None

    def __post_init__(self) -> None:
        config = self.model.config
        if config.views != ["wrist"] or config.joints or self.image_size > MAX_IMAGE_SIZE:
            raise InputError("A skill's policy gets only the wrist view and the gripper's state. Use `lilo serve`.")

    @property
    def image_size(self) -> int:
        return max(self.model.config.image_size)

    def locate(self, observation: Observation) -> Pose:
        return self.model.locate(self._query(observation))

    def act(self, observation: Observation) -> Array:
        return self.model.act(self._query(observation))[:OPEN_LOOP]

    def _query(self, observation: Observation) -> Query:
        assert observation.image is not None
        state = state_row(observation.gripper)
        return Query([observation.image], state, observation.instruction, observation.demonstration, self.shown)


def load_policy(policy: str | Policy) -> tuple[Guide, Policy]:
    """A policy, with the guide that finds its approach poses and demonstrations."""
    if isinstance(policy, str):
        return _load_named(policy)
    check_actor(policy)
    return _guide(SHIPPED, _stamp(SHIPPED), *taught_files()), policy


def check_policy(policy: str | Policy, skills: Iterable[Skill]) -> None:
    """Refuse a policy that does not load, or that has no demonstration for one of the skills."""
    guide, _ = load_policy(policy)
    if isinstance(guide, PoolGuide):
        for skill in skills:
            if not guide.demonstrations(skill):
                remedy = "Add one with `lilo teach TASK`, or use --policy teacher."
                raise InputError(f"The policy has no demonstration for `{skill}`. {remedy}")


def _load_named(name: str) -> tuple[Guide, Policy]:
    if name == "teacher":
        teacher = Teacher()
        return teacher, teacher
    if name.startswith(("ws://", "wss://")):
        return load_policy(_connect(name))
    if folder := checkpoint_of(name):
        checkpoint = folder.resolve(), _stamp(folder)
        beside = name == "stella" and ModelBeside.running
        learned = StellaPolicy(beside) if beside else _load_checkpoint(*checkpoint)
        return _guide(*checkpoint, *taught_files()), learned
    return load_policy(_import_policy(name))


def _stamp(folder: Path) -> tuple[int, ...]:
    return tuple(file.stat().st_mtime_ns for file in sorted(folder.iterdir()))


@lru_cache(maxsize=1)
def _guide(folder: Path, _modified: tuple[int, ...], *taught: Path) -> Guide:
    return PoolGuide(Pool.load(folder / POOL_FOLDER, *taught))


@cache
def _connect(url: str) -> Policy:
    from lilo.policies.joints import connect

    return connect(url)


@cache
def _import_policy(name: str) -> Policy:
    """The object that "module:object" names, made once if it is a class."""
    if not is_reference(name):
        error = unknown("policy", name, ["stella", "teacher"])
        raise InputError(f"{error} A checkpoint folder, ws://host:port or module:object works too.")
    return import_object(name)


@lru_cache(maxsize=1)
def _load_checkpoint(folder: Path, _modified: tuple[int, ...]) -> Policy:
    from lilo.policies.joints import JointStella
    from stella.inference import Stella

    model = Stella.load(folder)
    return JointStella(model) if model.config.actions == "joint" else StellaPolicy(model)
