"""One robot carrying out attempts at skills: reach, interact, verify."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from perception.scene import Perception
from robots.interface import OPEN, Robot
from skills.failures import AttemptFailed, Cause
from skills.interaction import interact
from skills.kinds import Skill
from skills.policy import Policy
from skills.reaching import Reacher
from skills.situation import Situation
from skills.verifiers import AT_REST, Verifier, achieved, verify
from skills.ways import Guide, Way, rank

_LET_GO = np.array([0, 0, 0, 0, 0, 0, OPEN])
_WAIT_STEPS = 40


class Executor:
    """Each stage raises `AttemptFailed` if it fails."""

    way: Way  # of the current attempt

    def __init__(
        self, robot: Robot, perception: Perception, guide: Guide, policy: Policy, seed: int, verifier: Verifier = verify
    ) -> None:
        self._robot, self._perception, self._guide = robot, perception, guide
        self._policy, self._verifier = policy, verifier
        self._reacher, self._rng = Reacher(robot), np.random.default_rng(seed)
        self._tried: dict[Skill, list[Way]] = defaultdict(list)

    def look(self) -> Situation:
        return Situation(self._perception.scene(), self._robot.gripper(), self._robot.arm.hand)

    def reach(self, skill: Skill) -> None:
        """Estimate the scene afresh, choose a way, and go to its approach pose."""
        situation = self._still_holding(skill.carried) if skill.carried else self._empty_handed(skill.subject)
        ways = rank(self._guide.ways(skill, situation, self._rng), skill, situation, self._tried[skill])
        cloud = self._perception.cloud(without=skill.carried)
        self.way = self._reacher.reach(ways, cloud, situation.in_hand(skill.carried), int(self._rng.integers(1, 2**31)))
        self._tried[skill].append(self.way)
        self._before = self._still_holding(skill.carried) if skill.carried else self.look()

    def interact(self, skill: Skill) -> None:
        visible = skill.bodies(self._before.scene)
        interact(
            self._robot, self._perception, self._policy, skill.instruction, self.way, visible, lambda: self._done(skill)
        )

    def verify(self, skill: Skill) -> None:
        if not self._done(skill):
            raise AttemptFailed(Cause.NOT_VERIFIED)

    def achieved(self, skills: Sequence[Skill]) -> list[bool]:
        scene = self._perception.scene()
        return [achieved(skill, scene) for skill in skills]

    def _done(self, skill: Skill) -> bool:
        return self._verifier(skill, self._before, self.look())

    def _still_holding(self, name: str) -> Situation:
        if not (situation := self.look()).holds(name):
            raise AttemptFailed(Cause.DROPPED)
        return situation

    def _empty_handed(self, subject: str) -> Situation:
        """Let go of whatever a failed attempt left in the gripper, and wait for the subject to come to rest."""
        for _ in range(_WAIT_STEPS):
            situation = self.look()
            body = situation.scene.bodies.get(subject)
            is_open = situation.gripper.opening > 0.85 * situation.hand.max_opening
            if is_open and (body is None or body.speed < AT_REST):
                break
            self._robot.step(_LET_GO)
        return situation
