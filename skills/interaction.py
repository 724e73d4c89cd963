"""Interaction: the policy does a skill's contact work."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from perception.poses import Array, Pose, angle_between, distance_between
from perception.scene import Perception
from robots.interface import CLOSE, OPEN, GripperState, Robot
from skills.policy import CHUNK, Observation, Policy, PolicyError, as_actions, locate
from skills.ways import Way

MAX_STEPS = 200
_WITHDRAWN = 0.03  # from the way's last keyframe
_GRACE_STEPS = 3 * CHUNK  # for a policy that has succeeded to withdraw
_IDLE_STEPS = 3 * CHUNK  # a policy that does not move for this long has finished, or is stuck


def interact(
    robot: Robot,
    perception: Perception,
    policy: Policy,
    instruction: str,
    way: Way,
    visible: Collection[str],
    succeeded: Callable[[], bool],
) -> None:
    """Run the policy until it has succeeded and withdrawn, has stopped moving, or is out of steps."""

    def observe(gripper: GripperState, step: int) -> Observation:
        image = perception.wrist_view(visible, policy.image_size) if policy.image_size else None
        return Observation(image, gripper, instruction, way.demonstration, step)

    first = observe(robot.gripper().relative_to(way.reference), 0)
    reference = way.reference @ locate(policy, first)
    gripper = last_active = robot.gripper().relative_to(reference)
    pending: list[Array] = []
    idle = since_success = 0
    for step in range(MAX_STEPS):
        if not pending:
            observation = observe(gripper, step) if step else replace(first, gripper=gripper)
            pending = list(to_world(policy.act(observation), reference))
        robot.step(pending.pop(0))
        gripper = robot.gripper().relative_to(reference)
        last_active, idle = (gripper, 0) if _differ(last_active, gripper) else (last_active, idle + 1)
        withdrawn = distance_between(gripper.pose, way.keyframes[-1]) < _WITHDRAWN
        if withdrawn or (step + 1) % CHUNK == 0 or since_success:
            since_success = since_success + 1 if succeeded() else 0
        if (since_success and withdrawn) or since_success > _GRACE_STEPS or idle >= _IDLE_STEPS:
            return


def to_world(chunk: Array, reference: Pose) -> Array:
    """A policy's actions, checked and made ready for the robot."""
    if len(actions := as_actions(chunk, 7)) > CHUNK:
        raise PolicyError(f"The policy must return 1 to {CHUNK} actions, not shape {actions.shape}.")
    motion = (actions[:, :6].reshape(-1, 2, 3) @ reference[:3, :3].T).reshape(-1, 6)
    return np.column_stack([motion.clip(-1, 1), np.where(actions[:, 6] > 0, CLOSE, OPEN)])


def _differ(before: GripperState, after: GripperState) -> bool:
    travel = distance_between(before.pose, after.pose) + 0.1 * angle_between(before.pose, after.pose)
    return bool(travel + abs(after.opening - before.opening) > 0.004)
