"""Laying stored demonstrations over the scene: the frames in which each could be followed, and at what cost."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lilo.tasks.catalog import symmetry_of
from perception.boxes import box_axes, centre_of, clearance, free_travel, make_boxes, moved
from perception.poses import (
    UP,
    Array,
    Pose,
    angle_between,
    distance_between,
    even_turns,
    invert,
    make_pose,
    shifted,
    turn,
    turn_about,
)
from skills.kinds import Skill
from skills.situation import Situation
from skills.ways import Way
from stella.demonstration import Demonstration
from stella.states import OPENING, POSITION

_MOST_WAYS = 160
_ANY_YAW = 16
_LEANING = 80
_SPOTS = 24  # on a fallen object, for each demonstration
_SAME_STANCE = 0.15  # radians
_BORROWED = 0.5  # the cost of using a demonstration for another object or stance than its own
_UNLIKELY = 5.0  # the cost of a way that does not look as if it would work
_SWINGS = np.linspace(-1.2, 1.2, 25)  # radians that a door or a knob may be from where a demonstration found it


def is_plain(shown: Demonstration, upright: float = 0.8) -> bool:
    """Whether it lets go or takes hold from above, which suits other objects too. `upright` is a cosine."""
    return len(shown.states) == 3 and shown.rotations[1, 2, 2] < -upright


class Examples:
    """Demonstrations of one skill as arrays, each in its own reference frame. The first `own` are of its object."""

    def __init__(self, demonstrations: Sequence[Demonstration], own: int) -> None:
        self.demonstrations = demonstrations
        self.keyframes = [make_pose(each.states[:, POSITION], each.rotations) for each in demonstrations]
        self.costs = np.array([each.cost for each in demonstrations])
        self.feet = np.array([each.foot for each in demonstrations])
        self.openings = np.array([each.states[:3, OPENING][-1] for each in demonstrations])  # once it has hold
        self.contacts = np.array([each[1] for each in self.keyframes])
        self.releases = np.array([each[-2] for each in self.keyframes])
        # The object's poses, where they were recorded: at the start, at the end, and in the gripper at the start.
        self.known = np.array([index < own and each.moved is not None for index, each in enumerate(demonstrations)])
        self.before, self.after, self.held = np.tile(np.eye(4), (3, len(demonstrations), 1, 1))
        for index in np.flatnonzero(self.known):
            self.before[index, :3], self.after[index, :3] = np.asarray(demonstrations[index].moved)
            self.held[index] = invert(self.keyframes[index][0]) @ self.before[index]

    def __len__(self) -> int:
        return len(self.demonstrations)

    def draw(self, frames: int, rng: np.random.Generator, most: int = _MOST_WAYS) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a demonstration and one of several frames. Up to half are kept for the object's own."""
        which, frame = np.divmod(rng.permutation(len(self) * frames), frames)
        favoured = self.known[which] & (np.cumsum(self.known[which]) <= most // 2)
        kept = np.argsort(~favoured, kind="stable")[:most]
        return which[kept], frame[kept]

    def ways(self, which: np.ndarray, frames: Pose, costs: Array, onward: Pose | None = None) -> list[Way]:
        later = [None] * len(which) if onward is None else onward
        return [
            Way(frame, self.keyframes[index], self.demonstrations[index], float(cost + self.costs[index]), poses)
            for index, frame, cost, poses in zip(which, frames, costs, later, strict=True)
            if np.isfinite(cost)
        ]


def fit_rigidly(examples: Examples, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    """A symmetric object has several equally good frames, and a demonstration works in each."""
    turns = _turns(symmetry_of(skill.target or skill.subject))
    which, turned = examples.draw(len(turns), rng)
    return examples.ways(which, skill.reference(situation.scene) @ turns[turned], np.zeros(len(which)))


def fit_pick(
    examples: Examples, skill: Skill, situation: Situation, rng: np.random.Generator, places: Examples | None = None
) -> list[Way]:
    """A grasp is trusted on an object that stands as it did then. Otherwise the fingers must be seen to meet it."""
    body, symmetry = situation.scene.bodies[skill.subject], symmetry_of(skill.subject)
    turns = _turns(max(symmetry, 4))
    which, turned = examples.draw(len(turns), rng, 2 * _MOST_WAYS)
    frames, before, known = (
        skill.reference(situation.scene) @ turns[turned],
        examples.before[which],
        examples.known[which],
    )
    centre = centre_of(body.shape)
    centres = frames @ before @ invert(body.pose) @ np.append(centre, 1)
    frames = shifted(frames, known[:, None] * (centre - centres[:, :3]))
    trusted = (turned * symmetry % len(turns) == 0) & (~known | (_tilts(before, body.pose) < _SAME_STANCE))
    leaning = rng.choice(np.flatnonzero(trusted), _LEANING) if trusted.any() else np.zeros(0, int)
    frames = np.concatenate([frames, _leant(frames[leaning], examples.contacts[which[leaning]], rng)])
    which, trusted = np.append(which, which[leaning]), np.append(trusted, np.zeros(len(leaning), bool))
    costs = np.where(trusted, 0, np.where(_pinches(examples, which, frames, skill, situation), _BORROWED, np.inf))
    costs[len(costs) - len(leaning) :] += 2 * _BORROWED

    grasps = frames @ examples.contacts[which]
    held = np.linalg.inv(grasps) @ body.pose
    if not places or not (fussy := _fussy(places, body.pose)).size:
        return examples.ways(which, frames, costs + 2 * np.arccos(-grasps[:, 2, 2].clip(-1, 1)) ** 2)
    # The place only works with the object held as it was then.
    gaps = 2 * angle_between(held[:, None], places.held[fussy]) + 50 * distance_between(
        held[:, None], places.held[fussy]
    )
    nearest = np.argsort(gaps, axis=1, kind="stable")[:, :3]
    ranked = np.take_along_axis(gaps, nearest, axis=1)
    nearest = np.where(ranked < ranked[:, :1] + 0.7, nearest, nearest[:, :1])
    onward = situation.upcoming[0].reference(situation.scene) @ places.releases[fussy[nearest]]
    return examples.ways(which, frames, costs + ranked[:, 0], onward)


def fit_fallen(examples: Examples, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    """For an object that lies as none of its demonstrations had it: any object's grasp, wherever it would pinch."""
    shape = situation.scene.shape(skill.subject)
    which, _ = examples.draw(_SPOTS, rng, _SPOTS * len(examples))
    volumes, centre = shape[:, 12:].prod(axis=1), centre_of(shape)
    parts = shape[rng.choice(len(shape), len(which), p=volumes / volumes.sum())]
    points = (
        np.where(rng.random((len(which), 1)) < 0.5, centre, parts[:, :3]) + rng.uniform(0, 0.015, (len(which), 1)) * UP
    )
    closing = box_axes(parts)[np.arange(len(which)), :, rng.integers(3, size=len(which))]
    contacts = examples.contacts[which]
    yaws = np.arctan2(closing[:, 1], closing[:, 0]) - np.arctan2(contacts[:, 1, 0], contacts[:, 0, 0])
    rotations = turn((yaws + np.pi * rng.integers(2, size=len(which)))[:, None] * UP)
    frames = make_pose(points - np.einsum("nij,nj->ni", rotations, contacts[:, :3, 3]), rotations)
    costs = 3 * _BORROWED + 20 * np.linalg.norm((points - centre)[:, :2], axis=1)
    return examples.ways(which, frames, np.where(_pinches(examples, which, frames, skill, situation), costs, np.inf))


def is_fallen(examples: Examples, pose: Pose) -> bool:
    return bool(examples.known.any() and _tilts(examples.before[examples.known], pose).min() > _SAME_STANCE)


def fit_place(examples: Examples, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    """The frame moves so that the object, however it is held, lands where the demonstration's did or on free room."""
    scene, gripper, target = situation.scene, situation.gripper.pose, str(skill.target)
    body, region, beside = scene.bodies[skill.subject], scene.regions.get(target), skill.kind.predicate == "beside"
    anywhere = beside or scene.owner(target) is None
    turns = _turns(_ANY_YAW if anywhere else symmetry_of(target))
    which, turned = examples.draw(len(turns), rng)
    which, turned = np.resize(which, _MOST_WAYS), np.resize(turned, _MOST_WAYS)
    reference, releases, known = skill.reference(scene), examples.releases[which], examples.known[which]
    frames, held = reference @ turns[turned], invert(gripper) @ body.pose

    then = np.where(known[:, None], examples.held[which, :3, 3], examples.feet[which])
    foot = situation.foot(skill.subject) * examples.feet[which].any(axis=1, keepdims=True)  # a recording may have none
    now = np.where(known[:, None], held[:3, 3], foot)
    frames = shifted(frames, np.einsum("nij,nj->ni", (frames @ releases)[:, :3, :3], then - now))
    tilts = np.where(known, _tilts(releases @ held, releases @ examples.held[which]), _tilts(releases, gripper))
    costs = 3 * tilts**2 + _BORROWED * ~known

    if beside or region:
        reach = (
            region.half_size[:2] * 0.7 if region else np.ptp(scene.bodies[target].bounds, axis=0)[:2].max() / 2 + 0.1
        )
        spots = reference[:2, 3] + (rng.uniform(-1, 1, (len(which), 2)) * reach) @ reference[:2, :2].T
        plain = np.array([is_plain(examples.demonstrations[index]) for index in which])
        sliding = plain & (anywhere | (rng.random(len(which)) < 0.4))
        frames[sliding, :2, 3] += (spots - (frames @ releases @ held)[:, :2, 3])[sliding]
        costs += 0.3 * sliding
    return examples.ways(which, frames, costs + _landing_costs(frames @ releases @ invert(gripper), skill, situation))


def fit_push(examples: Examples, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    """Each is aimed at the target, and the best is the one that goes as far."""
    reference, zone = skill.reference(situation.scene), situation.scene.regions[str(skill.target)]
    travel = (examples.after - examples.before)[:, :2, 3]
    frames = reference @ make_pose(rotation=turn(-np.arctan2(travel[:, 1:], travel[:, :1]) * UP))
    short = np.linalg.norm((zone.pose - reference)[:2, 3]) - np.linalg.norm(travel, axis=1)
    return examples.ways(np.arange(len(examples)), frames, 60 * abs(short))


def fit_joint(examples: Examples, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
    """The frame follows the moving part, which a failed attempt may have left anywhere."""
    joint, reference = situation.scene.joints[skill.subject], skill.reference(situation.scene)
    if joint.slides:  # one that closes a drawer starts from fully open, and so meets it on the way
        frame = shifted(reference, joint.position * joint.axis * (skill.kind.predicate == "open"))
        return examples.ways(np.arange(len(examples)), np.tile(frame, (len(examples), 1, 1)), np.zeros(len(examples)))
    which, swung = examples.draw(len(_SWINGS), rng, len(examples) * len(_SWINGS))
    frames = turn_about(joint.anchor, turn(_SWINGS[swung, None] * joint.axis)) @ reference
    costs = np.where(_pinches(examples, which, frames, skill, situation), 5 * abs(_SWINGS[swung]), np.inf)
    best = np.argsort(costs, kind="stable")[:_MOST_WAYS]
    return examples.ways(which[best], frames[best], costs[best])


def _turns(count: int) -> Pose:
    return make_pose(rotation=even_turns(count))


def _leant(frames: Pose, contacts: Pose, rng: np.random.Generator) -> Pose:
    """Frames that lean about the point of contact may get under an overhang, or stretch the arm's reach."""
    points = (frames @ contacts)[:, :3, 3]
    axes = (frames[:, :3, :3] @ turn(rng.uniform(0, 2 * np.pi, (len(points), 1)) * UP))[..., 0]
    leans = turn(axes * rng.uniform(0.2, 0.7, (len(points), 1)))
    return turn_about(points, leans) @ frames


def _tilts(poses: Pose, others: Pose) -> Array:
    """The angles between where "up" lies in each frame and in the other."""
    return np.arccos((poses[..., 2, :3] * others[..., 2, :3]).sum(axis=-1).clip(-1, 1))


def _fussy(places: Examples, pose: Pose) -> np.ndarray:
    """The object's own places, if none of them simply sets it down the way up that it is."""
    plain = np.array([is_plain(each) for each in places.demonstrations])
    simple = plain & (~places.known | (_tilts(places.before, pose) < 0.5))
    return np.flatnonzero(places.known & ~simple.any())


def _pinches(examples: Examples, which: np.ndarray, frames: Pose, skill: Skill, situation: Situation) -> Array:
    """Whether both fingers, as far apart as they then were, would rest on the subject and have it between them."""
    shape, grasps = situation.scene.shape(skill.subject), frames @ examples.contacts[which]
    meets = np.ones(len(which), bool)
    for index in np.unique(which):
        rows, opening = which == index, examples.openings[index]
        for finger in situation.hand.fingers_at(opening):
            meets[rows] &= abs(clearance(finger, grasps[rows], shape, 0.01)) < 0.006
        between = make_boxes(np.zeros((1, 3)), np.array([opening / 2 + 0.003, 0.004, 0.003]))
        meets[rows] &= clearance(between, grasps[rows], shape, 0.01) < 0
    return meets


def _landing_costs(motions: Pose, skill: Skill, situation: Situation) -> Array:
    """Imagine the object let fall after each motion: lower is better, and the skill's effect should hold."""
    scene, name = situation.scene, skill.subject
    body, obstacles = scene.bodies[name], scene.obstacles(without=name)
    motions = shifted(motions, 0.004 * UP)
    motions = shifted(motions, -free_travel(body.shape, motions, -UP, obstacles, 0.001, 0.2)[:, None] * UP)
    bodies = (replace(body, pose=motion @ body.pose, shape=moved(body.shape, motion)) for motion in motions)
    achieved = np.array([skill.achieved(replace(scene, bodies={**scene.bodies, name: each})) for each in bodies])
    heights = motions[:, 2, :3] @ centre_of(body.shape) + motions[:, 2, 3]
    return 40 * (heights - heights[achieved].min(initial=heights.max())).clip(0) + _UNLIKELY * ~achieved
