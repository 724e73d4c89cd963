"""The teacher as a guide and a policy: it proposes scripts, and steers through one in closed loop."""

import numpy as np

from perception.poses import Array, Pose
from robots.interface import OPEN, GripperState
from skills.builtin import Articulate, Pick, Place, Push
from skills.kinds import Skill
from skills.policy import Observation
from skills.servo import pose_error, servo
from skills.situation import Situation
from skills.teacher.articulations import joint_ways
from skills.teacher.picks import pick_ways
from skills.teacher.placements import place_ways
from skills.teacher.pushes import push_ways
from skills.teacher.script import Manner, Script, scripted_ways
from skills.ways import Way

_THERE = 0.003  # metres, with a radian counted as _RADIAN
_NEAR = 0.02  # the same, for a keyframe that is only passed
_RADIAN = 0.06
_GENTLE = 0.018  # how far ahead along its line a gentle motion aims
_FUNNEL = 5.0  # metres to hold back from a keyframe per metre off the line to it
_PATIENCE = 5  # steps without moving after which a blocked motion counts as done


class Teacher:
    """Implements `Guide` and `Policy`."""

    image_size = 0
    reached: int  # how many of the script's keyframes it has been at in this attempt

    def ways(self, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
        return _PROPOSERS.get(type(skill.kind), _own_ways)(skill, situation, rng)

    def act(self, observation: Observation) -> Array:
        script: Script = observation.demonstration
        gripper, manner = observation.gripper, script.manner
        if observation.step == 0:
            self.reached, self._target, self._still, self._last = 1, 1, 0, gripper
        fingers_moving = abs(gripper.opening - self._last.opening) > 0.001
        moving = fingers_moving or _size(pose_error(self._last.pose, gripper.pose)) > 0.0004
        self._still, self._last = 0 if moving else self._still + 1, gripper

        target = self._target
        if self.reached == target and observation.step > 0:
            error = pose_error(gripper.pose, script.keyframes[target])
            error[2] *= target not in manner.pressed
            there = _size(error) < (_NEAR if target in manner.passed else _THERE)
            self.reached += there or self._still >= _PATIENCE
        grip = script.grips[self.reached - 1]
        ready = grip == script.grips[target - 1] or _fingers_done(gripper, grip, fingers_moving)
        if target < self.reached < len(script.grips) and ready:
            self._target, self._still = target + 1, 0
        target = self._target
        start, end = script.keyframes[target - 1 : target + 1]
        error = _funnel(gripper.pose, start, end) if target == 1 else pose_error(gripper.pose, end)
        if target in manner.gentle and (length := np.linalg.norm(line := end[:3, 3] - start[:3, 3])):
            error[:3] -= line / length * max(error[:3] @ line / length - _GENTLE, 0)
        action = servo(error, gripper.velocity, grip)
        if target in manner.pressed and self.reached == target:
            action[2] = -manner.press
        return action[None]


def _own_ways(skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    """From the waypoints that a user's kind of skill gives."""
    ways = []
    for waypoints in skill.kind.waypoints(skill, situation):
        poses, grips = zip(*waypoints, strict=True)
        reference = skill.reference(situation.scene)
        ways += scripted_ways(reference, [np.array([pose]) for pose in poses], Manner(grips), np.zeros(1))
    return ways


_PROPOSERS = {Pick: pick_ways, Place: place_ways, Push: push_ways, Articulate: joint_ways}


def _size(error: Array) -> float:
    return float(max(np.linalg.norm(error[:3]), _RADIAN * np.linalg.norm(error[3:])))


def _fingers_done(gripper: GripperState, grip: float, moving: bool) -> bool:
    if grip == OPEN:
        return gripper.commanded_opening > 0.079 and (gripper.opening > 0.068 or not moving)
    return not moving and gripper.commanded_opening < max(gripper.opening - 0.015, 0.001)


def _funnel(pose: Pose, start: Pose, end: Pose) -> Array:
    """The error to `end`, held back along the line from `start` while the gripper is off that line or askew."""
    error, line = pose_error(pose, end), end[:3, 3] - start[:3, 3]
    if (length := float(np.linalg.norm(line))) > 0.02:
        line /= length
        askew = _size(np.concatenate([error[:3] - (error[:3] @ line) * line, error[3:]]))
        error[:3] -= line * np.clip(_FUNNEL * (askew - _THERE), 0, max(error[:3] @ line, 0))
    return error
