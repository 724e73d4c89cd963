"""Atomic skills and their kinds."""

from dataclasses import dataclass
from enum import StrEnum

from perception.poses import Pose, upright
from perception.scene import Scene


class Kind(StrEnum):
    PICK = "pick"
    PLACE_IN = "place_in"
    PLACE_ON = "place_on"
    TURN_ON = "turn_on"
    CLOSE = "close"


JOINT_STATES = {Kind.TURN_ON: "on", Kind.CLOSE: "closed"}  # the state that each articulation leaves its joint in


@dataclass(frozen=True)
class Skill:
    kind: Kind
    subject: str  # the object or joint that it moves
    target: str | None  # the object or region that a place puts it in or on
    instruction: str

    def __str__(self) -> str:
        return " ".join(filter(None, (self.kind, self.subject, self.target)))

    @property
    def carried(self) -> str | None:
        """The object that must be in the gripper when the skill starts."""
        return self.subject if self.target else None

    def bodies(self, scene: Scene) -> set[str]:
        """The bodies that the skill concerns, which stay unmasked."""
        return {owner for name in (self.subject, self.target) if name and (owner := scene.owner(name))}

    def reference(self, scene: Scene) -> Pose:
        """The upright frame that the skill's demonstrations are stored in."""
        if self.target is None:
            return upright(scene.bodies[scene.owner(self.subject) or self.subject].pose)
        if self.target in scene.regions:
            return scene.regions[self.target].pose
        return upright(scene.bodies[self.target].pose)
