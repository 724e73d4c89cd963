"""One robot carrying out attempts at skills: reach, interact, verify."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from perception.boxes import clearance
from perception.poses import Pose, invert
from perception.posture import SHUT
from perception.scene import Perception, Scene
from robots.interface import CLOSE, OPEN, Robot
from skills.failures import AttemptFailed, Cause
from skills.interaction import interact
from skills.kinds import AT_REST, Skill
from skills.policy import Policy
from skills.reaching import Reacher
from skills.servo import pose_error, servo
from skills.situation import Situation
from skills.verification import AUTOMATIC, Verdict, Verification
from skills.viewpoints import viewpoints
from skills.ways import Guide, Way, rank

_LET_GO, _PINCH = (np.append(np.zeros(6), grip) for grip in (OPEN, CLOSE))
_WAIT_STEPS, _PAUSE_STEPS, _PINCH_STEPS = 40, 5, 10
_PAUSES = 2  # looks again from where it is, before the wrist camera is moved


class Executor:
    """Each stage raises `AttemptFailed` if it fails."""

    way: Way  # of the current attempt

    def __init__(
        self,
        robot: Robot,
        perception: Perception,
        guide: Guide,
        policy: Policy,
        seed: int,
        verification: Verification = AUTOMATIC,
    ) -> None:
        self._robot, self._perception, self._guide = robot, perception, guide
        self._policy, self._verification = policy, verification
        self._reacher, self._rng = Reacher(robot), np.random.default_rng(seed)
        self._tried: dict[Skill, list[Pose]] = defaultdict(list)
        self._last_subject = ""

    def look(self) -> Situation:
        return Situation(self._perception.scene(), self._robot.gripper(), self._robot.arm.hand)

    def survey(self) -> Scene:
        """Let go of whatever the last attempt left in the gripper, wait for it to come to rest, and look."""
        if _is_wedged(self._last_subject, self._let_go()):
            for _ in range(_PINCH_STEPS):
                self._robot.step(_PINCH)
            self._let_go()
        return self._perception.scene()

    def reach(self, skill: Skill, upcoming: Sequence[Skill] = ()) -> None:
        """Estimate the scene afresh, choose a way that suits the `upcoming` skills, and go to its approach pose."""
        self._last_subject = skill.subject
        situation = replace(self._sure_look(skill), upcoming=upcoming)
        ways = rank(self._guide.ways(skill, situation, self._rng), skill, situation, self._tried[skill])
        self.way = self._approach(ways, skill, situation)
        self._tried[skill].append(invert(skill.reference(situation.scene)) @ self.way.poses[1])
        self._before = _ready_for(skill, self._glance())

    def interact(self, skill: Skill) -> None:
        visible, succeeded = skill.bodies(self._before.scene), partial(self._has_succeeded, skill)
        interact(self._robot, self._perception, self._policy, skill.instruction, self.way, visible, succeeded)

    def verify(self, skill: Skill) -> None:
        verdict = self._verification.decide(skill, self._before, self._looks(skill))
        if verdict is not Verdict.YES:
            raise AttemptFailed(Cause.NOT_VERIFIED if verdict is Verdict.NO else Cause.UNSURE)

    def _has_succeeded(self, skill: Skill) -> bool:
        return self._verification.passes(skill, self._before, self._glance())

    def _let_go(self) -> Situation:
        for _ in range(_WAIT_STEPS):
            situation = self._glance()
            body = situation.scene.bodies.get(self._last_subject)
            is_open = situation.gripper.opening > 0.85 * situation.hand.max_opening
            if is_open and (body is None or body.speed < AT_REST):
                break
            self._robot.step(_LET_GO)
        return situation

    def _approach(self, ways: Sequence[Way], skill: Skill, situation: Situation) -> Way:
        return self._go(ways, skill.carried, situation)

    def _go(self, ways: Sequence[Way], carried: str | None, situation: Situation) -> Way:
        cloud = self._perception.cloud(without=carried)
        return self._reacher.reach(ways, cloud, situation.in_hand(carried), int(self._rng.integers(1, 2**31)))

    def _glance(self) -> Situation:
        return Situation(self._perception.glance(), self._robot.gripper(), self._robot.arm.hand)

    def _sure_look(self, skill: Skill) -> Situation:
        for situation in self._looks(skill):
            if all(situation.scene.bodies[name].sure for name in skill.bodies(situation.scene)):
                return _ready_for(skill, situation)
        raise AttemptFailed(Cause.DROPPED if skill.carried and not situation.holds(skill.carried) else Cause.UNSURE)

    def _looks(self, skill: Skill) -> Iterator[Situation]:
        """One look, then more for as long as they are wanted: a moment later, and with the wrist camera moved."""
        yield (situation := self.look())
        grip = CLOSE if situation.gripper.commanded_opening < situation.gripper.opening else OPEN
        for _ in range(_PAUSES):
            for _ in range(_PAUSE_STEPS):
                gripper = self._robot.gripper()
                self._robot.step(servo(pose_error(gripper.pose, situation.gripper.pose), gripper.velocity, grip))
            yield (situation := self.look())
        # What it holds is in front of the wrist camera wherever that goes.
        if grip == OPEN or situation.gripper.opening < SHUT:
            with suppress(AttemptFailed):
                self._go(viewpoints(skill, situation), None, situation)
                yield self.look()


def _is_wedged(name: str, situation: Situation) -> bool:
    """Open fingers can hold a bowl from inside, in mid-air. Only closing them lets it go."""
    scene = situation.scene
    if not (name in scene.bodies and scene.bodies[name].movable and situation.touches(name)):
        return False
    return bool(clearance(scene.shape(name), np.eye(4), scene.obstacles(without=name)) > 0.01)


def _ready_for(skill: Skill, situation: Situation) -> Situation:
    if skill.carried and not situation.holds(skill.carried):
        raise AttemptFailed(Cause.DROPPED)
    return situation
