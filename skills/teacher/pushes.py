"""Pushing an object across the table."""

import numpy as np

from perception.boxes import clearance, corners, free_travel
from perception.poses import UP, make_pose, shifted, turn
from robots.interface import CLOSE, OPEN
from skills.kinds import Skill
from skills.situation import Situation
from skills.teacher.script import RETREAT, STANDOFF, Manner, pointing_down, scripted_ways
from skills.ways import Way

_SAMPLES = 40
_HEIGHT = 0.013  # of the gripper's frame above the table
_RUN_UP = 0.02


def push_ways(skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    """A dish is drawn along by a fist inside it. Anything else is pushed, if it is wide with two spread fingers."""
    scene, hand, zone = situation.scene, situation.hand, situation.scene.regions[str(skill.target)]
    shape, reference = scene.shape(skill.subject), skill.reference(scene)
    points, origin = corners(shape), reference[:3, 3]
    middle = np.append((points.min(axis=0) + points.max(axis=0))[:2] / 2, points[:, 2].min() + _HEIGHT)
    over = make_pose([*middle[:2], points[:, 2].max() + _HEIGHT], pointing_down(np.zeros(1)))
    depth = free_travel(hand.shape(0), over, -UP, shape, 0.002, 0.03)[0]
    if hollow := depth > 0.008:
        middle[2] = over[0, 2, 3] - depth
    spread = not hollow and np.ptp(points @ reference[:3, 1]) > 1.5 * hand.max_opening
    fingers, grip = hand.shape(hand.max_opening * spread), OPEN if spread else CLOSE
    neighbours = scene.obstacles(without=skill.subject)[len(scene.furniture) :]
    candidates, costs = [], []
    for _ in range(_SAMPLES):
        goal = zone.pose[:3, 3] + zone.pose[:3, :3] @ (rng.uniform(-0.5, 0.5, 3) * zone.half_size)
        travel = (goal - origin) * (1 - UP)
        direction = travel / np.linalg.norm(travel)
        yaw = np.arctan2(direction[1], direction[0]) + rng.choice([-1, 1]) * np.pi / 2
        lean = turn(rng.uniform(0, 0.5) * (not hollow) * np.cross(direction, UP))
        behind = make_pose(middle - 0.3 * (not hollow) * direction, lean @ pointing_down(np.array([yaw])))
        (contact,) = shifted(behind, free_travel(fingers, behind, direction, shape, 0, 0.3)[:, None] * direction)
        ready, pushed = behind[0] if hollow else shifted(contact, -_RUN_UP * direction), shifted(contact, travel)
        high = max(STANDOFF, points[:, 2].max() + 0.05 - middle[2])
        candidates.append([shifted(ready, high * UP), ready, pushed, shifted(pushed, RETREAT * UP - 0.01 * direction)])
        course = make_pose(np.linspace(0.1, 1, 10)[:, None] * travel)
        costs.append(-20 * clearance(shape, course, neighbours, limit=0.01).mean() + rng.uniform(0, 0.3))
    manner = Manner((grip,) * 4, gentle=[2], pressed=[2] * bool(hollow), press=0.25)
    return scripted_ways(reference, list(np.swapaxes(candidates, 0, 1)), manner, np.array(costs))
