"""Geometric checks that a skill has had its effect, to the standard of stock LIBERO's predicates."""

from collections.abc import Callable

import numpy as np

from perception.boxes import clearance
from perception.poses import Array
from perception.scene import Region, Scene
from skills.kinds import JOINT_STATES, Kind, Skill
from skills.situation import TOUCHING, Situation

RISE = 0.03
AT_REST = 0.015  # m/s
CENTRED = 0.03  # between the origins of an object and the one it stands on

Verifier = Callable[[Skill, Situation, Situation], bool]  # the skill, the start of the attempt, and now


def verify(skill: Skill, before: Situation, now: Situation) -> bool:
    name, body = skill.subject, now.scene.bodies.get(skill.subject)
    if skill.kind is Kind.PICK:
        return now.scene.bodies[name].pose[2, 3] - before.scene.bodies[name].pose[2, 3] >= RISE and now.holds(name)
    return (body is None or body.speed <= AT_REST) and achieved(skill, now.scene) and not now.touches(name)


def achieved(skill: Skill, scene: Scene) -> bool:
    """Whether the effect of a place or an articulation holds."""
    if skill.target is None:
        low, high = scene.joints[skill.subject].states[JOINT_STATES[skill.kind]]
        return low < scene.joints[skill.subject].position < high
    if skill.kind is Kind.PLACE_IN:
        return _inside(scene.bodies[skill.subject].pose[:3, 3], scene.regions[skill.target])
    return _stands_on(scene, skill.subject, skill.target)


def _offset(position: Array, region: Region) -> Array:
    return (position - region.pose[:3, 3]) @ region.pose[:3, :3]


def _inside(position: Array, region: Region) -> bool:
    offset = _offset(position, region)
    return bool((offset < region.half_size).all() and (offset > -region.half_size - [0, 0, 0.01]).all())


def _stands_on(scene: Scene, name: str, target: str) -> bool:
    position = scene.bodies[name].pose[:3, 3]
    if region := scene.regions.get(target):
        offset = _offset(position, region)
        above = (abs(offset[:2]) < region.half_size[:2]).all() and -0.005 < offset[2] - region.half_size[2] < 0.1
    else:
        offset = position - scene.bodies[target].pose[:3, 3]
        above = np.hypot(*offset[:2]) < CENTRED and offset[2] >= 0
    if not above or (owner := scene.owner(target)) is None:
        return bool(above)
    return bool(clearance(scene.shape(name), np.eye(4), scene.bodies[owner].shape) < TOUCHING)
