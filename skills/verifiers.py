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
    scene, name = now.scene, skill.subject
    if skill.kind in JOINT_STATES:
        low, high = scene.joints[name].states[JOINT_STATES[skill.kind]]
        return low < scene.joints[name].position < high and not now.touches(name)
    position = scene.bodies[name].pose[:3, 3]
    if skill.target is None:
        return position[2] - before.scene.bodies[name].pose[2, 3] >= RISE and now.holds(name)
    if scene.bodies[name].speed > AT_REST or now.touches(name):
        return False
    if skill.kind is Kind.PLACE_IN:
        return _inside(position, scene.regions[skill.target])
    return _stands_on(scene, name, skill.target)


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
