"""What `--policy` names: the teacher, a StellaVLA checkpoint, a server, or a user's own object."""

import importlib
import sys
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lilo.errors import InputError, unknown
from lilo.retrieval import PoolGuide
from lilo.task import Task
from perception.poses import Array
from robots.interface import GripperState
from skills.policy import CHUNK, Observation, Policy
from skills.teacher.expert import Teacher
from skills.ways import Guide
from stella.pool import POOL_FOLDER, Pool
from stella.query import Query
from stella.states import pack_state

if TYPE_CHECKING:
    from stella.inference import Stella

SHIPPED = Path(__file__).parent / "checkpoint"
MAX_IMAGE_SIZE = 640


def state_row(gripper: GripperState) -> np.ndarray:
    return pack_state(gripper.pose, gripper.velocity, gripper.opening, gripper.commanded_opening)


class StellaPolicy:
    def __init__(self, model: "Stella") -> None:
        config = model.config
        if config.views != ["wrist"] or config.joints or max(config.image_size) > MAX_IMAGE_SIZE:
            raise InputError("A skill's policy gets only the wrist view and the gripper's state. Use `lilo serve`.")
        self._model, self.image_size = model, max(config.image_size)

    def act(self, observation: Observation) -> Array:
        assert observation.image is not None
        state = state_row(observation.gripper)
        query = Query([observation.image], state, observation.instruction, observation.demonstration)
        return self._model.act(query)[:CHUNK]


def load_policy(policy: str | Policy) -> tuple[Guide, Policy]:
    """A policy, with the guide that finds its approach poses and demonstrations."""
    if isinstance(policy, str):
        return _load_named(policy)
    size = getattr(policy, "image_size", None)
    if not callable(getattr(policy, "act", None)) or not isinstance(size, int) or not 0 <= size <= MAX_IMAGE_SIZE:
        raise InputError(f"A policy needs a method `act(observation)` and an `image_size` from 0 to {MAX_IMAGE_SIZE}.")
    return _shipped_guide(), policy


def check_policy(policy: str | Policy, tasks: Iterable[Task]) -> None:
    """Refuse a policy that does not load, or that has no demonstration for one of the tasks' skills."""
    guide, _ = load_policy(policy)
    if isinstance(guide, PoolGuide):
        for skill in (skill for task in tasks for order in task.orders for skill in task.skills(order)):
            if not guide.pool.exact(skill.instruction):
                error = unknown("instruction", skill.instruction, guide.pool.instructions)
                raise InputError(f"The policy has no demonstration for `{skill}`. {error} Or use --policy teacher.")


def _load_named(name: str) -> tuple[Guide, Policy]:
    if name == "teacher":
        teacher = Teacher()
        return teacher, teacher
    if name.startswith(("ws://", "wss://")):
        return load_policy(_connect(name))
    folder = SHIPPED if name == "stella" else Path(name).expanduser()
    if folder.is_dir():
        return _load_checkpoint(folder.resolve(), tuple(file.stat().st_mtime_ns for file in sorted(folder.iterdir())))
    return load_policy(_import_policy(name))


@cache
def _shipped_guide() -> Guide:
    return PoolGuide(Pool.load(SHIPPED / POOL_FOLDER))


@cache
def _connect(url: str) -> Policy:
    from lilo.remote import RemotePolicy

    return RemotePolicy(url)


@cache
def _import_policy(name: str) -> Policy:
    """The object that "module:object" names, made once if it is a class."""
    module, _, attribute = name.partition(":")
    if not attribute.isidentifier() or not all(map(str.isidentifier, module.split("."))):
        error = unknown("policy", name, ["stella", "teacher"])
        raise InputError(f"{error} A checkpoint folder, ws://host:port or module:object works too.")
    if "" not in sys.path:
        sys.path.append("")  # the user's own file, in the working folder
    try:
        members = vars(importlib.import_module(module))
    except ImportError as error:
        raise InputError(f"Cannot import the policy's module {module!r}: {error}. Run from its folder.") from None
    if attribute not in members:
        raise unknown(f"object in {module}", attribute, [key for key in members if not key.startswith("_")])
    found = members[attribute]
    return found() if isinstance(found, type) else found


@lru_cache(maxsize=1)
def _load_checkpoint(folder: Path, _modified: tuple[int, ...]) -> tuple[Guide, Policy]:
    from stella.inference import Stella

    policy = StellaPolicy(Stella.load(folder))
    return PoolGuide(Pool.load(folder / POOL_FOLDER)), policy
