"""Picks: from above where that will do, and otherwise from whichever side the place that follows needs."""

import numpy as np

from perception.boxes import clearance, free_travel
from perception.poses import UP, shifted
from robots.interface import CLOSE, OPEN
from skills.kinds import Skill
from skills.situation import Situation
from skills.teacher.grasps import above, backed_off, find_grasps
from skills.teacher.placements import foresee
from skills.teacher.script import RETREAT, Manner, scripted_ways, tilt_cost
from skills.teacher.spots import Bay, is_roofed
from skills.ways import Way

_PICK = Manner((OPEN, CLOSE, CLOSE))


def pick_ways(skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    scene, hand = situation.scene, situation.hand
    shape, reference = scene.shape(skill.subject), skill.reference(scene)
    bay = next((Bay(place, situation) for place in situation.upcoming[:1] if place.carried), None)
    roofed = is_roofed(scene, skill.subject)
    if not roofed and (bay is None or bay.ordinary):
        grasps, costs = find_grasps(shape, reference, hand, rng)
        poses = [above(grasps, shape), grasps, shifted(grasps, RETREAT * UP)]
        return scripted_ways(reference, poses, _PICK, costs + rng.uniform(0, 0.3, len(costs)))

    obstacles, open_hand = scene.obstacles(without=skill.subject), hand.shape(hand.max_opening)
    grasps, costs = find_grasps(shape, reference, hand, rng, any_side=True)
    clear = clearance(open_hand, grasps, obstacles) > 0.004
    grasps, costs, onward = grasps[clear], costs[clear] + tilt_cost(grasps[clear]), None
    if bay and not bay.ordinary:
        later, onward = foresee(bay, grasps, hand, rng)
        costs += later
    headroom = np.minimum(
        free_travel(open_hand, grasps, UP, obstacles, 0.002, RETREAT),
        free_travel(shape, shifted(np.eye(4), 0.01 * UP)[None], UP, obstacles, 0.002, RETREAT - 0.01) + 0.01,
    )
    poses = [backed_off(grasps, shape), grasps, shifted(grasps, headroom[:, None] * UP)]
    costs += 10 * (RETREAT - headroom) + rng.uniform(0, 0.3, len(costs))
    return scripted_ways(reference, poses, _PICK, costs, onward)
