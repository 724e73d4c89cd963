"""Interaction by a policy that commands an arm's joints."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import numpy as np

from perception.poses import Array
from perception.scene import Image, Perception
from robots.interface import JointRobot
from skills.policy import CHUNK, Observation, as_actions
from skills.ways import Way

RATES = {"deltas": 30, "droid": 15}  # actions a second in each space
_DROID_STEP = 0.2  # radians for an action of 1
_MAX_SECONDS, _CHECK_SECONDS = 30, 2  # of the policy's own time
_STILL = 0.005  # radians, with 2 cm of opening counted as a radian


@dataclass(frozen=True)
class JointObservation(Observation):
    joints: Array
    scene: Image | None  # from the first fixed camera, unmasked
    closure: float  # from 0, open, to 1, shut


@runtime_checkable
class JointPolicy(Protocol):
    """In `deltas`, an action is the joints' change since the attempt began, and the opening in metres.

    In `droid`, it is the joints' velocities from -1 to 1, and a closure that counts as shut above 0.5.
    """

    @property
    def space(self) -> Literal["deltas", "droid"]: ...

    @property
    def image_size(self) -> int: ...

    def act(self, observation: JointObservation) -> Array:
        """A chunk (n, joints + 1), of which the first 8 run before the next call."""


def steer(
    robot: JointRobot,
    perception: Perception,
    scene_view: Callable[[], Image],
    policy: JointPolicy,
    instruction: str,
    way: Way,
    visible: Collection[str],
    succeeded: Callable[[], bool],
) -> None:
    """Run the policy until it has succeeded, has stopped moving, or is out of time."""
    rate, widest, start = RATES[policy.space], robot.arm.hand.max_opening, robot.joints()
    step, checked, before = 0, 0, np.append(start, 50 * robot.gripper().opening)
    while step < _MAX_SECONDS * rate:
        wrist, scene = (
            (perception.wrist_view(visible, size), scene_view()) if (size := policy.image_size) else (None, None)
        )
        gripper = robot.gripper().relative_to(way.reference)
        seen = wrist, gripper, instruction, way.demonstration, step
        chunk = policy.act(JointObservation(*seen, robot.joints(), scene, np.clip(1 - gripper.opening / widest, 0, 1)))
        for action in as_actions(chunk, len(start) + 1)[:CHUNK]:
            if policy.space == "droid":
                target, opening = robot.joints() + _DROID_STEP * action[:-1].clip(-1, 1), widest * (action[-1] <= 0.5)
            else:
                target, opening = start + action[:-1], action[-1]
            robot.step_joints(target, float(opening), 1 / rate)
            step += 1
        if step - checked >= _CHECK_SECONDS * rate:
            now = np.append(robot.joints(), 50 * robot.gripper().opening)
            if abs(now - before).max() < _STILL or succeeded():
                break
            checked, before = step, now
    robot.rest()
