"""One robot carrying out attempts at skills: reach, interact, verify."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from perception.poses import Pose, invert
from perception.scene import Perception, Scene
from robots.interface import OPEN, Robot
from skills.failures import AttemptFailed, Cause
from skills.interaction import interact
from skills.kinds import AT_REST, Skill
from skills.policy import Policy
from skills.reaching import Reacher
from skills.situation import Situation
from skills.ways import Guide, Way, rank

Verifier = Callable[[Skill, Situation, Situation], bool]  # the skill, the start of the attempt, and now

_LET_GO = np.array([0, 0, 0, 0, 0, 0, OPEN])
_WAIT_STEPS = 40


def verify(skill: Skill, before: Situation, now: Situation) -> bool:
    return skill.kind.verify(skill, before, now)


class Executor:
    """Each stage raises `AttemptFailed` if it fails."""

    way: Way  # of the current attempt

    def __init__(
        self, robot: Robot, perception: Perception, guide: Guide, policy: Policy, seed: int, verifier: Verifier = verify
    ) -> None:
        self._robot, self._perception, self._guide = robot, perception, guide
        self._policy, self._verifier = policy, verifier
        self._reacher, self._rng = Reacher(robot), np.random.default_rng(seed)
        self._tried: dict[Skill, list[Pose]] = defaultdict(list)
        self._last_subject = ""

    def look(self) -> Situation:
        return Situation(self._perception.scene(), self._robot.gripper(), self._robot.arm.hand)

    def survey(self) -> Scene:
        """Let go of whatever the last attempt left in the gripper, wait for it to come to rest, and look."""
        for _ in range(_WAIT_STEPS):
            situation = self.look()
            body = situation.scene.bodies.get(self._last_subject)
            is_open = situation.gripper.opening > 0.85 * situation.hand.max_opening
            if is_open and (body is None or body.speed < AT_REST):
                break
            self._robot.step(_LET_GO)
        return situation.scene

    def reach(self, skill: Skill, upcoming: Sequence[Skill] = ()) -> None:
        """Estimate the scene afresh, choose a way that suits the `upcoming` skills, and go to its approach pose."""
        self._last_subject = skill.subject
        situation = replace(self._ready_for(skill), upcoming=upcoming)
        ways = rank(self._guide.ways(skill, situation, self._rng), skill, situation, self._tried[skill])
        self.way = self._approach(ways, skill, situation)
        self._tried[skill].append(invert(skill.reference(situation.scene)) @ self.way.poses[1])
        self._before = self._ready_for(skill)

    def interact(self, skill: Skill) -> None:
        visible = skill.bodies(self._before.scene)
        interact(
            self._robot, self._perception, self._policy, skill.instruction, self.way, visible, lambda: self._done(skill)
        )

    def verify(self, skill: Skill) -> None:
        if not self._done(skill):
            raise AttemptFailed(Cause.NOT_VERIFIED)

    def _approach(self, ways: Sequence[Way], skill: Skill, situation: Situation) -> Way:
        cloud = self._perception.cloud(without=skill.carried)
        return self._reacher.reach(ways, cloud, situation.in_hand(skill.carried), int(self._rng.integers(1, 2**31)))

    def _done(self, skill: Skill) -> bool:
        return self._verifier(skill, self._before, self.look())

    def _ready_for(self, skill: Skill) -> Situation:
        situation = self.look()
        if skill.carried and not situation.holds(skill.carried):
            raise AttemptFailed(Cause.DROPPED)
        return situation
