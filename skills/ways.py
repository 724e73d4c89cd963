"""Ways to do a skill, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from perception.boxes import NO_BOXES, clearance
from perception.poses import UP, Array, Pose, angle_between, distance_between, invert, shifted
from skills.kinds import Skill
from skills.situation import Situation

_ROOMY = 0.02  # more room than this around the hand is no better
_BLOCKED = -0.012  # a way that goes this deep into something is never taken


@dataclass(frozen=True)
class Way:
    """Keyframes of the gripper. The first is the approach pose, and the second is where the contact work starts."""

    reference: Pose  # world_from_reference
    keyframes: Pose  # (k, 4, 4) in the reference frame
    demonstration: Any  # what the policy is shown
    cost: float = 0.0  # lower is better; 1 more is clearly worse
    onward: Pose | None = None  # (m, 4, 4) in the world: the arm must be able to take up one of these afterwards

    @property
    def poses(self) -> Pose:
        """The keyframes in the world frame."""
        return self.reference @ self.keyframes


class Guide(Protocol):
    def ways(self, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
        """The ways that the policy could be asked to do a skill."""


def rank(ways: Sequence[Way], skill: Skill, situation: Situation, tried: Sequence[Pose]) -> list[Way]:
    """The ways that are not blocked, best first: clear of the neighbours, near at hand, and unlike those `tried`.

    Those are given by their first contacts, in the skill's reference frame.
    """
    if not ways:
        return []
    count = max(len(way.keyframes) for way in ways)  # a shorter way repeats its last contact
    steps = {length: [*np.minimum(range(count - 1), length - 2), length - 1] for length in range(2, count + 1)}
    scene, poses = situation.scene, np.array([way.poses[steps[len(way.keyframes)]] for way in ways])
    opening = situation.gripper.opening if skill.carried else situation.hand.max_opening
    hand, open_hand = situation.hand.shape(opening), situation.hand.shape(situation.hand.max_opening)
    entry = _along(poses[:, 0], poses[:, 1])
    obstacles = scene.obstacles(without=skill.subject)
    neighbours = obstacles[len(scene.furniture) :]

    room = np.minimum(
        clearance(hand, entry, neighbours, _ROOMY).min(axis=1),
        clearance(open_hand, poses[:, 1:-1], neighbours).min(axis=1),
    )
    solid = obstacles if skill.carried else scene.obstacles()
    depth = clearance(hand, entry, solid, limit=0).min(axis=1)
    costs = np.array([way.cost for way in ways]) + (1 - room / _ROOMY) ** 2 - 400 * depth
    costs += 0.25 * angle_between(situation.gripper.pose, poses[:, 0])
    if skill.carried:
        held = situation.in_hand(skill.carried)
        tipping = np.arccos(np.clip(poses[:, 1, 2, :3] @ situation.gripper.pose[2, :3], -1, 1))
        costs += 4 * np.minimum(tipping, 0.35) ** 2
        costs -= 200 * clearance(held, entry, obstacles, limit=0).min(axis=1)
        # The object may fall the rest of the way, and should not land on another.
        spared = skill.bodies(scene)
        loose = [body.shape for name, body in scene.bodies.items() if body.movable and name not in spared]
        fall = _along(poses[:, 1], shifted(poses[:, 1], -0.1 * UP))
        costs += 1 - clearance(held, fall, np.vstack([NO_BOXES, *loose]), _ROOMY).min(axis=1) / _ROOMY
    for contact in tried:
        contacts = invert(skill.reference(scene)) @ poses[:, 1]
        costs += np.exp(-distance_between(contact, contacts) / 0.02 - angle_between(contact, contacts) / 0.7)
    order = np.argsort(costs, kind="stable")
    return [replace(ways[index], cost=float(costs[index])) for index in order if depth[index] > _BLOCKED]


def _along(start: Pose, end: Pose) -> Pose:
    """Poses (n, 5, 4, 4) on the lines from `end` back towards `start`, closer together near the end."""
    shares: Array = np.array([0.0, 0.15, 0.35, 0.65, 1.0])
    return shifted(end[:, None], shares[:, None] * (start - end)[:, None, :3, 3])
