"""Yes, no or unsure: a verifier is sure only if it gives the same answer across the estimate's error."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from perception.boxes import moved
from perception.poses import make_pose
from perception.scene import Scene
from skills.kinds import Skill
from skills.situation import Situation

Verifier = Callable[[Skill, Situation, Situation], bool]  # the skill, the start of the attempt, and now
Operator = Callable[[Skill], bool]  # a person's word on whether the skill succeeded

_SHIFTS = 1.5 * np.vstack([np.eye(3), -np.eye(3)])  # in errors: a tilted object's origin is further off than its centre


class Verdict(StrEnum):
    YES = "yes"
    NO = "no"
    UNSURE = "unsure"


def geometric(skill: Skill, before: Situation, now: Situation) -> bool:
    return skill.kind.verify(skill, before, now)


@dataclass(frozen=True)
class Verification:
    verifier: Verifier | None = geometric  # None leaves every skill to the operator
    operator: Operator | None = None

    def verdict(self, skill: Skill, before: Situation, now: Situation) -> Verdict:
        if (verifier := self.verifier) is None:
            return Verdict.UNSURE
        return _judge(lambda scene: verifier(skill, before, replace(now, scene=scene)), skill, now.scene)

    def passes(self, skill: Skill, before: Situation, now: Situation) -> bool:
        """Whether the verdict is yes. It is quick when the answer is no."""
        plausible = self.verifier is not None and self.verifier(skill, before, now)
        return plausible and self.verdict(skill, before, now) is Verdict.YES

    def decide(self, skill: Skill, before: Situation, looks: Iterable[Situation]) -> Verdict:
        """Take `looks` until one is sure, and failing that ask the operator."""
        for now in looks if self.verifier else ():
            if (verdict := self.verdict(skill, before, now)) is not Verdict.UNSURE:
                return verdict
        if self.operator is None:
            return Verdict.UNSURE
        return Verdict.YES if self.operator(skill) else Verdict.NO


AUTOMATIC = Verification()


def effect(skill: Skill, scene: Scene) -> Verdict:
    """Whether the skill's effect holds."""
    return _judge(skill.achieved, skill, scene)


def _judge(test: Callable[[Scene], bool], skill: Skill, scene: Scene) -> Verdict:
    if not all(scene.bodies[name].sure for name in skill.bodies(scene)):
        return Verdict.UNSURE
    answer = bool(test(scene))
    if any(bool(test(other)) != answer for other in _alternatives(skill, scene)):
        return Verdict.UNSURE
    return Verdict.YES if answer else Verdict.NO


def _alternatives(skill: Skill, scene: Scene) -> Iterator[Scene]:
    """Scenes that the estimate cannot tell from this one. An exact estimate has none."""
    name = skill.subject
    if joint := scene.joints.get(name):
        for shift in (-joint.error, joint.error) if joint.error else ():
            yield replace(scene, joints={**scene.joints, name: replace(joint, position=joint.position + shift)})
    elif (body := scene.bodies.get(name)) and body.error:
        error = np.linalg.norm([scene.bodies[each].error for each in skill.bodies(scene)])
        for motion in make_pose(error * _SHIFTS):  # a speed is measured since the last look, so it may have stopped
            other = replace(body, pose=motion @ body.pose, shape=moved(body.shape, motion), speed=0.0)
            yield replace(scene, bodies={**scene.bodies, name: other})
