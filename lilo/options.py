"""The options that `run`, `evaluate` and `plan` share."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from lilo.errors import InputError, choose

if TYPE_CHECKING:  # a command's --help imports this module, and needs none of these
    from lilo.episodes.perception_file import PerceptionFile
    from lilo.policies.task_policy import TaskPolicy
    from lilo.rigs.robot_file import RobotFile
    from orchestrator.request import Planner
    from skills.builtin import Kinds
    from skills.kinds import SkillKind
    from skills.policy import Policy

SYMBOLIC, LIBERO, ORACLE, RGBD = "symbolic", "libero", "oracle", "rgbd"
DISTURBANCES = ["drop", "nudge", "undo", "pose-noise", "lighting", "texture", "camera"]
ABLATIONS = {  # `lilo.episodes` acts on each
    "recovery": "one attempt only",
    "backtracking": "naive retries",
    "reaching": "the policy starts where it is",
    "masking": "every object stays in view",
    "image": "a black wrist view",
    "demo": "no demonstration",
    "wrong-demo": "one of another skill",
    "text-only": "a demonstration without pictures",
    "image-only": "only its pictures",
}
MAX_REPLANS, MAX_STEPS, MAX_SECONDS = 10, 200_000, 1_000_000
TIMEOUT = 3600.0  # seconds for an episode of an evaluation


@dataclass(frozen=True)
class Options:
    """Each is the command line's option of the same name; docs/running.md lists them."""

    policy: str | Policy | TaskPolicy = "stella"
    robot: str | Path = LIBERO
    whole_task: bool = False
    max_steps: int | None = None
    perception: str | Path = ORACLE
    disturb: str | None = None
    ablate: str | None = None
    replans: int = 0
    skills: Sequence[str | SkillKind] = ()
    seed: int = 0
    planner: str | Planner = SYMBOLIC
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)
    planner_timeout: float = field(default=120, repr=False)
    picture: bool = False
    implied: bool = False

    def __post_init__(self) -> None:
        _ = self.sensing
        if self.disturb is not None:
            choose("disturbance", self.disturb, DISTURBANCES)
        if self.ablate is not None:
            choose("ablation", self.ablate, ABLATIONS)
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")
        if not 0 <= self.replans <= MAX_REPLANS:
            raise InputError(f"Allow 0 to {MAX_REPLANS} replans, not {self.replans}.")
        if not 0 < self.planner_timeout <= MAX_SECONDS:
            raise InputError(f"Give the planner above 0 and up to {MAX_SECONDS} seconds, not {self.planner_timeout}.")
        if self.symbolic and (self.model or self.api_key or self.picture or self.implied):
            raise InputError("--model, --api-key, --picture and --implied are for a language planner. Add --planner.")
        if self.whole_task and (self.disturb or self.ablate or self.replans or not self.symbolic):
            raise InputError("A whole-task policy runs alone. Leave out --disturb, --ablate, --replans and --planner.")
        if self.whole_task and self.perception != ORACLE:
            raise InputError("A whole-task policy sees only its own cameras. Leave out --perception.")
        if self.max_steps is not None and not (self.whole_task and 1 <= self.max_steps <= MAX_STEPS):
            raise InputError(f"--max-steps goes with --whole-task, and is from 1 to {MAX_STEPS}.")
        if self.setup:
            self._check_for(self.setup)

    def _check_for(self, setup: RobotFile) -> None:
        if self.whole_task or self.ablate or self.picture:
            raise InputError("--whole-task, --ablate and --picture need --robot libero. Leave them out.")
        if self.disturb not in (None, "drop" if setup.simulated else None):
            raise InputError("With a robot file, the only --disturb is drop, on a simulated robot. Leave it out.")
        if self.sensing.source == ORACLE and not setup.simulated:
            raise InputError("A real robot has no oracle. Add --perception rgbd, or a perception file.")
        if {camera.on_wrist for camera in setup.cameras.values()} != {True, False}:
            raise InputError(f"A task needs a wrist camera and a fixed one. Add them to {self.robot}.")
        if setup.simulated and setup.franka and setup.gripper.kind == "own":
            raise InputError("franky-sim's own hand cannot hold the scene's objects. Write `gripper: {kind: robotiq}`.")

    @cached_property
    def setup(self) -> RobotFile | None:
        """The robot file, unless the robot is LIBERO's."""
        from lilo.rigs.robot_file import read_robot

        return None if self.robot == LIBERO else read_robot(self.robot)

    @property
    def symbolic(self) -> bool:
        return self.planner == SYMBOLIC

    @cached_property
    def sensing(self) -> PerceptionFile:
        from lilo.episodes.perception_file import read_perception

        return read_perception(self.perception)

    @cached_property
    def kinds(self) -> Kinds:
        from lilo.plugins import load_kinds

        return load_kinds(self.skills)

    def described(self) -> dict[str, Any]:
        """As JSON: what a result depends on, and nothing secret."""
        shown = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        del shown["robot"]
        if self.setup:
            shown["robot"] = self.setup.model_dump_json(exclude_defaults=True)
        if not self.symbolic:
            shown["model"] = self.model or os.environ.get("OPENAI_MODEL")
        shown["perception"] = str(self.perception)
        if self.perception not in (ORACLE, RGBD):
            shown["perception_file"] = self.sensing.model_dump(mode="json")
        return shown | {"policy": _label(self.policy), "planner": _label(self.planner), "skills": [*self.kinds]}


def _label(part: object) -> str:
    if not isinstance(part, str):
        return f"{type(part).__module__}:{type(part).__qualname__}"
    if "://" not in part:
        return part
    address = urlsplit(part)
    return address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
