"""Placements, found by lowering the held object and the hand over sampled spots until one of them is stopped."""

import numpy as np

from perception.boxes import clearance, corners, free_travel
from perception.poses import UP, Array, make_pose, shifted, turn
from robots.interface import CLOSE, OPEN
from skills.kinds import Skill
from skills.situation import Situation
from skills.teacher.script import RETREAT, STANDOFF, scripted_ways
from skills.ways import Way

_SAMPLES = 240
_LEAN = 0.3
_OBJECT_GAP, _HAND_GAP, _APPROACH_GAP = 0.004, 0.008, 0.04
_EDGE = 0.018  # the least distance from the object's origin to a region's edge
_SCATTER = 0.004  # around the middle of an object that is stood on


def place_ways(skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    scene, hand, reference = situation.scene, situation.hand, skill.reference(situation.scene)
    held, open_hand = situation.in_hand(skill.subject), hand.shape(hand.max_opening)
    obstacles = scene.obstacles(without=skill.subject)
    near = np.linalg.norm(obstacles[:, :2] - reference[:2, 3], axis=1) < 0.3 + obstacles[:, 12:].max(axis=1)
    obstacles = obstacles[near]

    region = scene.regions.get(skill.target or "")
    extent = np.maximum(region.half_size[:2] - _EDGE, 0) if region else np.full(2, _SCATTER)
    spots = rng.uniform(-1, 1, (_SAMPLES, 2))
    # The object is turned to a yaw of the reference frame. Half the time it also leans, which lengthens the reach.
    closing = situation.gripper.pose[:2, 0]
    yaws = np.arctan2(reference[1, 0], reference[0, 0]) + rng.integers(16, size=_SAMPLES) * np.pi / 8
    leans = _LEAN * rng.integers(2, size=(_SAMPLES, 1)) * turn(rng.uniform(0, 2 * np.pi, (_SAMPLES, 1)) * UP)[:, 0]
    rotations = (
        turn(leans) @ turn((yaws - np.arctan2(closing[1], closing[0]))[:, None] * UP) @ situation.gripper.pose[:3, :3]
    )
    feet = np.column_stack([spots * extent, np.zeros(_SAMPLES)]) @ reference[:3, :3].T + reference[:3, 3]
    feet[:, 2] = corners(obstacles)[:, 2].max() + _APPROACH_GAP
    start = make_pose(feet - rotations @ situation.foot(skill.subject), rotations)

    depth = feet[0, 2] - reference[2, 3] + 0.15
    fall = free_travel(held, start, -UP, obstacles, _OBJECT_GAP, depth)
    lowered = np.minimum(fall, free_travel(open_hand, start, -UP, obstacles, _HAND_GAP, depth))
    release = shifted(start, -lowered[:, None] * UP)
    clear = free_travel(np.vstack([open_hand, held]), start, -UP, obstacles, _APPROACH_GAP - 0.011, depth) - 0.011
    approach = shifted(release, np.maximum(STANDOFF, lowered - clear)[:, None] * UP)

    sideways_room = clearance(held, shifted(release, 0.015 * UP), obstacles, limit=0.01)
    costs: Array = 60 * (fall.max() - fall) + 10 * (fall - lowered) - 80 * sideways_room
    if skill.kind.predicate == "in":  # keep to a side, to leave room for the next object
        costs -= 0.5 * np.linalg.norm(spots, axis=1)
    poses = [approach, release, shifted(release, RETREAT * UP)]
    return scripted_ways(reference, poses, (CLOSE, OPEN, OPEN), costs + rng.uniform(0, 0.3, _SAMPLES))
