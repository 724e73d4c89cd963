"""What `--ablate` takes away from an episode. Those of recovery are the orchestrator's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lilo.errors import InputError
from lilo.policies.loading import StellaPolicy
from lilo.policies.retrieval import PoolGuide
from perception.poses import Array, Pose
from perception.scene import Perception, Redrawn
from robots.interface import Robot
from skills.executor import Executor
from skills.failures import AttemptFailed, Cause
from skills.kinds import Skill
from skills.policy import Observation, Policy, locate
from skills.situation import Situation
from skills.verification import AUTOMATIC, Verification
from skills.ways import Guide, Way
from stella.demonstration import Shown

_SHOWN: dict[str | None, Shown] = {"text-only": "text", "image-only": "images"}


def ablated_executor(
    part: str | None,
    robot: Robot,
    perception: Perception,
    guide: Guide,
    policy: Policy,
    seed: int,
    verification: Verification = AUTOMATIC,
) -> Executor:
    kind = _Unreaching if part == "reaching" else Executor
    perception = _unmasked(perception) if part == "masking" else perception
    return kind(robot, perception, guide, ablated_policy(part, guide, policy, seed), seed, verification)


def ablated_policy(part: str | None, guide: Guide, policy: Policy, seed: int) -> Policy:
    if part in _SHOWN:
        if not isinstance(policy, StellaPolicy):
            raise InputError(f"--ablate {part} is for a StellaVLA checkpoint. Name one with --policy.")
        return replace(policy, shown=_SHOWN[part])
    if part in ("image", "masking") and not policy.image_size:
        raise InputError(f"This policy takes no picture, so --ablate {part} would change nothing. Use another.")
    if part == "image":
        return _Altered(policy, policy.image_size, lambda seen: replace(seen, image=np.zeros_like(seen.image)))
    if part not in ("demo", "wrong-demo"):
        return policy
    if not isinstance(guide, PoolGuide):
        raise InputError(f"The teacher follows no stored demonstration, so --ablate {part} needs another --policy.")
    pool, rng, shown = guide.pool, np.random.default_rng([seed, 3]), None

    def swap(seen: Observation) -> Observation:
        nonlocal shown
        if part == "wrong-demo" and seen.step == 0:
            others = [each for each in pool if each.instruction != seen.instruction]
            shown = others[rng.integers(len(others))]
        return replace(seen, demonstration=shown)

    return _Altered(policy, policy.image_size, swap)


@dataclass
class _Altered:
    policy: Policy
    image_size: int
    alter: Callable[[Observation], Observation]

    def locate(self, observation: Observation) -> Pose:
        return locate(self.policy, self.alter(observation))

    def act(self, observation: Observation) -> Array:
        return self.policy.act(self.alter(observation))


def _unmasked(perception: Perception) -> Perception:
    return Redrawn(perception, lambda _, size: perception.wrist_view(perception.glance().bodies, size))


class _Unreaching(Executor):
    """The policy starts from wherever the last skill ended."""

    def _approach(self, ways: Sequence[Way], skill: Skill, situation: Situation) -> Way:
        if not ways:
            raise AttemptFailed(Cause.GOAL_IN_COLLISION)
        return ways[0]
