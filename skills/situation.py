"""One moment, as the robot knows it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perception.boxes import NO_BOXES, Boxes, clearance, moved
from perception.poses import Array, invert
from perception.scene import Scene
from robots.interface import GripperState, Hand
from skills.kinds import Skill

TOUCHING = 0.002  # shapes closer than this are in contact
_MOST_SLACK = 0.008
_PLAY = 0.004  # how far the pair of fingers can be off centre


def slack(scene: Scene, *names: str) -> float:
    """What a test of contact with these bodies or parts must allow for their errors: none, if they are exact."""
    return min(2 * sum(scene.bodies[scene.owner(name) or name].error for name in names), _MOST_SLACK)


@dataclass(frozen=True)
class Situation:
    scene: Scene
    gripper: GripperState
    hand: Hand
    upcoming: Sequence[Skill] = ()  # what follows the skill that a way is wanted for

    def holds(self, name: str) -> bool:
        """Both fingers press on the object. They may have been pushed aside together, which `opening` does not show."""
        opening, shape = self.gripper.opening, self.scene.shape(name)
        squeezing = self.gripper.commanded_opening < opening
        near, far = sorted(float(clearance(each, self.gripper.pose, shape)) for each in self.hand.fingers_at(opening))
        return bool(squeezing and far + np.clip(near, -_PLAY, 0) < TOUCHING + slack(self.scene, name))

    def touches(self, name: str) -> bool:
        hand = self.hand.shape(self.gripper.opening)
        return bool(clearance(hand, self.gripper.pose, self.scene.shape(name)) < TOUCHING + slack(self.scene, name))

    def in_hand(self, name: str | None) -> Boxes:
        """An object's shape in the gripper's frame."""
        return moved(self.scene.shape(name), invert(self.gripper.pose)) if name else NO_BOXES

    def foot(self, name: str | None) -> Array:
        """In the gripper's frame, the point under an object's origin that is level with its lowest point."""
        if name is None:
            return np.zeros(3)
        body = self.scene.bodies[name]
        point = np.append(body.pose[:2, 3], body.bounds[0][2])
        return (point - self.gripper.pose[:3, 3]) @ self.gripper.pose[:3, :3]
