"""How attempts are carried out on a robot file's robot."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from lilo.episodes.senses import verification
from lilo.records import Trial
from lilo.rigs.rig import Rig
from perception.poses import Array
from perception.scene import Image, Perception
from robots.cameras.mounted import fresh_shot
from skills.executor import Executor
from skills.failures import AttemptFailed
from skills.kinds import Skill
from skills.policy import Policy
from skills.steering import JointPolicy, steer
from skills.streaming import stream
from skills.ways import Guide, Way


@dataclass(frozen=True)
class _Punctual:
    """A policy whose late answer halts the robot, since it answers a picture that has gone stale.

    It has no `locate`: the shipped policy learned that for LIBERO's wrist camera, and would misjudge another.
    """

    policy: Any
    rig: Rig
    image_size: int
    space: Any

    def act(self, observation: Any) -> Array:
        robot, patience = self.rig.robot, self.rig.setup.patience
        asked = robot.now()
        chunk: Array = self.policy.act(observation)
        if (seconds := robot.now() - asked) > patience:
            remedy = "Speed it up, or raise `patience` in the robot file."
            robot.guard.halt(f"The policy took {seconds:.1f} s to answer, and may take {patience:g}. {remedy}")
        return chunk


def scene_view(rig: Rig) -> Image:
    name = next(name for name, camera in rig.setup.cameras.items() if not camera.on_wrist)
    return fresh_shot(name, rig.feeds[name], rig.robot.guard).colour


class RigStages(Executor):
    def __init__(self, rig: Rig, perception: Perception, guide: Guide, policy: Policy, trial: Trial) -> None:
        self._rig, self._by_joints = rig, isinstance(policy, JointPolicy)
        self._punctual = _Punctual(policy, rig, policy.image_size, getattr(policy, "space", None))
        super().__init__(rig.robot, perception, guide, self._punctual, trial.seed, verification(trial.options.sensing))

    def interact(self, skill: Skill) -> None:
        rig, attempt = self._rig, (self._punctual, skill.instruction, self.way, skill.bodies(self._before.scene))
        if self._by_joints:
            steer(rig.robot, self._perception, lambda: scene_view(rig), *attempt, lambda: self._has_succeeded(skill))
        else:
            stream(rig.robot, self._perception, *attempt)

    def go_home(self) -> None:
        """Out of the way of whoever resets the scene, if there is a clear path."""
        home = Way(self._rig.robot.guard.limits.pose(self._robot.arm.home), np.eye(4)[None], None)
        with suppress(AttemptFailed):
            self._go([home], None, self._glance())
