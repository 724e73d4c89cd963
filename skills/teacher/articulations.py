"""Turning knobs, swinging doors and sliding drawers, from the joint's axis and the shape of its part."""

import numpy as np

from perception.boxes import centre_of, clearance, corners, free_travel
from perception.poses import UP, Array, Pose, make_pose, shifted, turn, turn_about
from perception.scene import Joint
from robots.interface import CLOSE, OPEN
from skills.kinds import Skill
from skills.situation import Situation
from skills.teacher.grasps import above, find_grasps
from skills.teacher.script import RETREAT, STANDOFF, Manner, pointing_down, scripted_ways
from skills.ways import Way

_PAST, _KNOB_PAST = 0.011, 0.45  # how far into its state to take a drawer, in metres, and a knob, in radians
_KNOB = 0.03  # a part whose middle is this near its axis is a knob, and any other a door
_ARC_KEYFRAMES = 4
_EDGE_COST = 5.0  # fingers slip on a door's edge, so its handle is better wherever the arm can follow it
_SLIDES = 150
_RUN_UP = 0.035


def joint_ways(skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    scene = situation.scene
    joint, shape = scene.joints[skill.subject], scene.shape(skill.subject)
    low, high = joint.states[skill.kind.predicate]
    sign, threshold = (1, low) if np.isfinite(low) else (-1, high)
    if joint.slides:
        travel, direction = abs(threshold - joint.position) + _PAST, sign * joint.axis
        return (_push_ways if skill.kind.predicate == "close" else _drag_ways)(skill, situation, direction, travel, rng)
    if _radii(centre_of(shape)[None], joint)[0] < _KNOB:
        return _twist_ways(skill, situation, joint, threshold + sign * _KNOB_PAST - joint.position, rng)
    angle = threshold + sign * 2 * _PAST / _radii(shape[:, :3], joint).max() - joint.position
    ways = [way for propose in (_handle_ways, _edge_ways) for way in propose(skill, situation, joint, angle, rng)]
    return sorted(ways, key=lambda way: way.cost)


def _radii(points: Array, joint: Joint) -> Array:
    return np.linalg.norm(np.cross(points - joint.anchor, joint.axis), axis=1)


def _turned(poses: Pose, joint: Joint, angle: float) -> Pose:
    return turn_about(joint.anchor, turn(angle * joint.axis)) @ poses


def _twist_ways(skill: Skill, situation: Situation, joint: Joint, angle: float, rng: np.random.Generator) -> list[Way]:
    shape, reference = situation.scene.shape(skill.subject), skill.reference(situation.scene)
    grasps, costs = find_grasps(shape, reference, situation.hand, rng)
    costs += 60 * _radii(grasps[:, :3, 3], joint) + rng.uniform(0, 0.3, len(costs))
    turned = _turned(grasps, joint, angle)
    poses = [above(grasps, shape), grasps, turned, shifted(turned, RETREAT * UP)]
    return scripted_ways(reference, poses, Manner((OPEN, CLOSE, OPEN, OPEN)), costs)


def _handle_ways(skill: Skill, situation: Situation, joint: Joint, angle: float, rng: np.random.Generator) -> list[Way]:
    """Pinch the door's handle from above, and go round with it."""
    scene, hand, reference = situation.scene, situation.hand, skill.reference(situation.scene)
    door, others = scene.shape(skill.subject), scene.obstacles(without=skill.subject)
    handle = np.delete(door, door[:, 12:].prod(axis=1).argmax(), axis=0)
    grasps, costs = find_grasps(handle, reference, hand, rng)
    arc = [_turned(grasps, joint, angle * share) for share in np.linspace(0, 1, 1 + _ARC_KEYFRAMES)]
    open_hand = hand.shape(hand.max_opening)
    room = np.minimum(clearance(open_hand, np.array(arc), others, 0.01).min(axis=0), clearance(open_hand, grasps, door))
    costs = np.where(room > 0.002, costs - 50 * room, np.inf) + rng.uniform(0, 0.3, len(costs))
    poses = [above(grasps, door), *arc, shifted(arc[-1], RETREAT * UP)]
    swing = range(2, 2 + _ARC_KEYFRAMES)
    manner = Manner((OPEN, *(CLOSE,) * _ARC_KEYFRAMES, OPEN, OPEN), passed=swing[:-1], gentle=swing)
    return scripted_ways(reference, poses, manner, costs)


def _edge_ways(skill: Skill, situation: Situation, joint: Joint, angle: float, rng: np.random.Generator) -> list[Way]:
    """Bear down on the door's top edge with shut fingers, and draw it round. It needs less reach."""
    scene, fist = situation.scene, situation.hand.shape(0)
    door, others = scene.shape(skill.subject), scene.obstacles(without=skill.subject)
    panel = door[door[:, 12:].prod(axis=1).argmax()][None]
    outward = (panel[0, :3] - joint.anchor) * (1 - UP)
    tops = np.append(panel[0, :2], corners(panel)[:, 2].max()) + rng.uniform(0, 0.7, (_SLIDES, 1)) * outward
    tops += rng.uniform(-0.005, 0.005, (_SLIDES, 1)) * np.cross(UP, outward / np.linalg.norm(outward))
    leans = rng.uniform(0, 0.6, _SLIDES)
    rotations = pointing_down(rng.uniform(-np.pi, np.pi, _SLIDES)) @ turn(leans[:, None] * [1, 0, 0])
    contact = make_pose(tops, rotations)
    tips = corners(situation.hand.shape(0)[len(situation.hand.palm) :]) @ rotations.swapaxes(1, 2)
    lowest = tips[..., 2] < tips[..., 2].min(axis=1, keepdims=True) + 0.001
    contact = shifted(contact, -(tips * lowest[..., None]).sum(axis=1) / lowest.sum(axis=1)[:, None])
    shares = np.linspace(0, 1, 1 + _ARC_KEYFRAMES)
    arc = [make_pose(_turned(contact, joint, angle * share)[:, :3, 3], rotations) for share in shares]
    room = clearance(fist, shifted(np.array(arc), 0.004 * UP), others, 0.01).min(axis=0)
    costs = np.where(room > 0, _EDGE_COST + 0.3 * leans - 50 * room - 3 * _radii(tops, joint), np.inf) + rng.uniform(
        0, 0.3, _SLIDES
    )
    poses = [shifted(contact, STANDOFF * UP), *arc, shifted(arc[-1], RETREAT * UP)]
    swing = range(2, 2 + _ARC_KEYFRAMES)
    manner = Manner((CLOSE,) * len(poses), passed=swing[:-1], gentle=swing, pressed=swing, press=0.45)
    return scripted_ways(skill.reference(scene), poses, manner, costs)


def _fists(inward: Array, leans: Array, rng: np.random.Generator) -> Array:
    """Orientations that close along a drawer's front and lean back from it, to clear whatever is above."""
    across = np.cross(UP, inward)
    yaws = np.arctan2(across[1], across[0]) + np.pi * rng.integers(2, size=len(leans))
    return turn(-leans[:, None] * across) @ pointing_down(yaws)


def _push_ways(skill: Skill, situation: Situation, inward: Array, travel: float, rng: np.random.Generator) -> list[Way]:
    scene, fist = situation.scene, situation.hand.shape(0)
    shape = scene.shape(skill.subject)
    handle = shape[np.argmin(shape[:, :3] @ inward), :3]
    back = handle @ inward - (corners(shape) @ inward).min() + 0.08
    offsets = rng.uniform(-0.015, 0.015, (_SLIDES, 1)) * np.cross(UP, inward)
    offsets += rng.uniform(-0.004, 0.006, (_SLIDES, 1)) * UP
    behind = make_pose(handle + offsets - back * inward, _fists(inward, rng.uniform(0.5, 1.0, _SLIDES), rng))
    contact = shifted(behind, free_travel(fist, behind, inward, shape, 0, 0.2)[:, None] * inward)
    ready, pushed = shifted(contact, -_RUN_UP * inward), shifted(contact, travel * inward)
    costs = -80 * clearance(fist, pushed, scene.obstacles(without=skill.subject), limit=0.015)
    poses = [shifted(ready, STANDOFF * UP), ready, pushed, shifted(pushed, RETREAT * (0.6 * UP - 0.8 * inward))]
    manner = Manner((OPEN, CLOSE, CLOSE, CLOSE))
    return scripted_ways(skill.reference(scene), poses, manner, costs + rng.uniform(0, 0.3, _SLIDES))


def _drag_ways(
    skill: Skill, situation: Situation, outward: Array, travel: float, rng: np.random.Generator
) -> list[Way]:
    """Bear down just behind the top of the handle with shut fingers, and pull. No finger fits behind it."""
    scene, fist = situation.scene, situation.hand.shape(0)
    shape = scene.shape(skill.subject)
    handle = shape[np.argmax(shape[:, :3] @ outward)][None]
    top = np.append(handle[0, :2], corners(handle)[:, 2].max())
    offsets = rng.uniform(-0.015, 0.015, (_SLIDES, 1)) * np.cross(UP, outward)
    offsets += rng.uniform(-0.01, 0.0, (_SLIDES, 1)) * outward
    leans = rng.uniform(0.3, 1.0, _SLIDES)
    over = make_pose(top + offsets + 0.02 * UP, _fists(-outward, leans, rng))
    contact = shifted(over, -free_travel(fist, over, -UP, handle, 0, 0.03)[:, None] * UP)
    back = -contact[:, :3, 2]
    room = clearance(situation.hand.palm, contact, scene.obstacles(), limit=0.012)
    pulled = shifted(contact, (travel + 0.006) * outward)
    approach = shifted(contact, STANDOFF * back + 0.02 * UP)
    poses = [approach, contact, pulled, shifted(pulled, RETREAT * (0.8 * UP + 0.3 * outward))]
    costs = np.where(room > 0.002, leans - 100 * room, np.inf) + rng.uniform(0, 0.3, _SLIDES)
    return scripted_ways(skill.reference(scene), poses, Manner((CLOSE,) * 4, gentle=[2], pressed=[2], press=0.8), costs)
