"""Placements: taking the held object to a spot, from above or through a bay's open side."""

import numpy as np

from perception.boxes import clearance, corners, free_travel
from perception.poses import UP, Array, Pose, shifted
from robots.interface import CLOSE, OPEN, Hand
from skills.kinds import Skill
from skills.situation import Situation
from skills.teacher.script import RETREAT, STANDOFF, Manner, scripted_ways, tilt_cost
from skills.teacher.spots import Bay
from skills.ways import Way

_HAND_GAP, _APPROACH_GAP = 0.008, 0.04
_DROPS = np.array([0.0, 0.025, 0.05])  # heights that an object might be let fall from
_SPOTS_FORESEEN, _ONWARD = 100, 5


def place_ways(skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    bay, hand, reference = Bay(skill, situation), situation.hand, skill.reference(situation.scene)
    spots, obstacles, open_hand = bay.spots(rng, situation.gripper.pose), bay.obstacles, hand.shape(hand.max_opening)
    if not len(spots.costs):
        return []
    rest = spots.motions @ situation.gripper.pose
    costs = spots.costs - spots.costs.min() + rng.uniform(0, 0.3, len(rest))
    if not bay.ordinary:
        costs += tilt_cost(rest)
    if bay.opening is not None:
        out = bay.way_out(spots.motions)
        mouth = shifted(rest, out)
        costs += _cramped(hand, np.stack([rest, shifted(rest, out / 2), mouth], axis=1), bay).max(axis=1)
        poses = [shifted(mouth, 0.04 * UP + 0.02 * bay.opening), mouth, rest, _withdrawn(rest, bay.opening)]
        return scripted_ways(reference, poses, Manner((CLOSE, CLOSE, OPEN, OPEN)), costs)

    height = corners(obstacles)[:, 2].max() + 0.15 - rest[:, 2, 3].min()
    start = shifted(rest, height * UP)
    lowered = free_travel(open_hand, start, -UP, obstacles, _HAND_GAP, height)
    release = shifted(start, -lowered[:, None] * UP)
    loaded = np.vstack([open_hand, situation.in_hand(skill.subject)])
    clear = free_travel(loaded, start, -UP, obstacles, _APPROACH_GAP - 0.011, height) - 0.011
    approach = shifted(release, np.maximum(STANDOFF, lowered - clear)[:, None] * UP)
    costs += (10 if bay.ordinary else 30) * (height - lowered)
    retreat = shifted(release, RETREAT * UP) if bay.ordinary else _withdrawn(release, UP)
    return scripted_ways(reference, [approach, release, retreat], Manner((CLOSE, OPEN, OPEN)), costs)


def foresee(bay: Bay, grasps: Pose, hand: Hand, rng: np.random.Generator) -> tuple[Array, Pose]:
    """For each grasp, the cost of the best place that it allows, and its poses (n, 5, 4, 4) in the best few."""
    spots = bay.spots(rng)
    best = np.argsort(spots.costs + rng.uniform(0, 4, len(spots.costs)), kind="stable")[:_SPOTS_FORESEEN]
    if not len(best):
        return np.full(len(grasps), np.inf), grasps[:, None]
    rest = spots.motions[best] @ grasps[:, None]
    costs = spots.costs[best] - spots.costs.min() + tilt_cost(rest)
    hopeful = rest[..., 2, 2] < 0.2  # the hand does not point up
    drops = _DROPS if bay.opening is None else _DROPS[:1]
    cramped = _cramped(hand, shifted(rest[hopeful][:, None], drops[:, None] * UP), bay)
    costs[hopeful] += (cramped + 30 * drops).min(axis=1)
    costs[~hopeful] = np.inf
    order = np.argsort(costs, axis=1, kind="stable")[:, :_ONWARD]
    rows = np.arange(len(grasps))[:, None]
    ranked = costs[rows, order]
    alike = ranked <= ranked[:, :1] + 1.5
    # A grasp that allows just one of these spots may allow none of those that the place draws.
    return np.minimum(ranked[:, :3].mean(axis=1), ranked[:, 0] + 5), rest[rows, np.where(alike, order, order[:, :1])]


def _cramped(hand: Hand, poses: Pose, bay: Bay) -> Array:
    room = clearance(hand.shape(hand.max_opening), poses, bay.obstacles, limit=0.015)
    return np.where(room > 0.001, 1 - room / 0.015, np.inf)


def _withdrawn(poses: Pose, outward: Array) -> Pose:
    """Backed off between the hand's own axis and the way out, so that the fingers slide off the object."""
    direction = outward - 2 * poses[:, :3, 2] * (outward[2] > 0)
    return shifted(poses, RETREAT * direction / np.linalg.norm(direction, axis=1, keepdims=True))
