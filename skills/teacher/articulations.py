"""Turning a knob and pushing a drawer, from the joint's axis and the shape of its part."""

import numpy as np

from perception.boxes import clearance, corners, free_travel
from perception.poses import UP, make_pose, shifted, turn
from perception.scene import Joint
from robots.interface import CLOSE, OPEN
from skills.kinds import Skill
from skills.situation import Situation
from skills.teacher.grasps import above, find_grasps
from skills.teacher.script import RETREAT, STANDOFF, pointing_down, scripted_ways
from skills.ways import Way

_PAST_THRESHOLD = {True: 0.011, False: 0.45}  # how far into its state to take a slide (m), and a hinge (rad)
_PUSHES = 150
_RUN_UP = 0.035


def joint_ways(skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    joint = situation.scene.joints[skill.subject]
    low, high = joint.states[skill.kind.predicate]
    goal = low + _PAST_THRESHOLD[joint.slides] if np.isfinite(low) else high - _PAST_THRESHOLD[joint.slides]
    return (_push_ways if joint.slides else _twist_ways)(skill, situation, joint, goal - joint.position, rng)


def _twist_ways(skill: Skill, situation: Situation, joint: Joint, angle: float, rng: np.random.Generator) -> list[Way]:
    shape, reference = situation.scene.shape(skill.subject), skill.reference(situation.scene)
    grasps, costs = find_grasps(shape, reference, situation.hand, rng)
    costs += 60 * np.linalg.norm(np.cross(grasps[:, :3, 3] - joint.anchor, joint.axis), axis=1)
    turned = make_pose(joint.anchor, turn(angle * joint.axis)) @ make_pose(-joint.anchor) @ grasps
    poses = [above(grasps, shape), grasps, turned, shifted(turned, RETREAT * UP)]
    return scripted_ways(reference, poses, (OPEN, CLOSE, OPEN, OPEN), costs + rng.uniform(0, 0.3, len(costs)))


def _push_ways(skill: Skill, situation: Situation, joint: Joint, travel: float, rng: np.random.Generator) -> list[Way]:
    """Push with shut fingers, the hand leaning back so that it clears whatever is above the part."""
    scene, fist = situation.scene, situation.hand.shape(0)
    shape, direction = scene.shape(skill.subject), np.sign(travel) * joint.axis
    across, points = np.cross(UP, direction), corners(shape)
    front = shape[np.argmin(shape[:, :3] @ direction), :3]  # the handle, if there is one
    back = front @ direction - (points @ direction).min() + 0.08
    offsets = rng.uniform(-0.015, 0.015, (_PUSHES, 1)) * across + rng.uniform(-0.004, 0.006, (_PUSHES, 1)) * UP
    yaws = np.arctan2(across[1], across[0]) + np.pi * rng.integers(2, size=_PUSHES)
    rotations = turn(-rng.uniform(0.6, 1.0, (_PUSHES, 1)) * across) @ pointing_down(yaws)
    behind = make_pose(front + offsets - back * direction, rotations)
    contact = shifted(behind, free_travel(fist, behind, direction, shape, 0, 0.2)[:, None] * direction)
    ready, pushed = shifted(contact, -_RUN_UP * direction), shifted(contact, abs(travel) * direction)
    costs = -80 * clearance(fist, pushed, scene.obstacles(without=skill.subject), limit=0.015)
    poses = [shifted(ready, STANDOFF * UP), ready, pushed, shifted(pushed, RETREAT * (0.6 * UP - 0.8 * direction))]
    return scripted_ways(
        skill.reference(scene), poses, (OPEN, CLOSE, CLOSE, CLOSE), costs + rng.uniform(0, 0.3, _PUSHES)
    )
