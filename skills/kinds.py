"""Atomic skills, and what a kind of skill has to declare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from perception.poses import Pose, upright
from perception.scene import Scene
from skills.layout import Fact, Layout

if TYPE_CHECKING:
    from skills.situation import Situation

AT_REST = 0.015  # m/s


@dataclass(frozen=True)
class SkillKind:
    """A verb. The defaults suit a skill that an empty gripper does to one object."""

    name: str
    predicate: str  # of its effect

    def subjects(self, layout: Layout) -> Mapping[str, str]:
        """What it can be done to, with the words for each."""
        return layout.objects

    def targets(self, layout: Layout) -> Mapping[str, str] | None:
        """What it can be done towards, with the words for each; None if it takes no target."""
        return None

    def needs(self, skill: "Skill") -> list[Fact]:
        """Its preconditions: effects of other skills, or `free_hand`, `clear NAME` and `exposed NAME`."""
        return [("free_hand",), ("clear", skill.subject), ("exposed", skill.subject)]

    def reference(self, skill: "Skill", scene: Scene) -> Pose:
        """The upright frame that its demonstrations are stored in."""
        return upright(scene.bodies[scene.owner(skill.subject) or skill.subject].pose)

    def achieved(self, skill: "Skill", scene: Scene) -> bool:
        """Whether its effect holds."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `achieved(skill, scene)`.")

    def verify(self, skill: "Skill", before: "Situation", now: "Situation") -> bool:
        """Whether an attempt that started at `before` has succeeded."""
        body = now.scene.bodies.get(skill.subject)
        still = body is None or body.speed <= AT_REST
        return still and self.achieved(skill, now.scene) and not now.touches(skill.subject)

    def waypoints(self, skill: "Skill", situation: "Situation") -> Sequence[Sequence[tuple[Pose, float]]]:
        """For the teacher, the ways to do a kind that it does not know: each a list of gripper poses and grips."""
        raise NotImplementedError(f"The teacher needs a method `waypoints(skill, situation)` in {type(self).__name__}.")


@dataclass(frozen=True)
class Skill:
    kind: SkillKind
    subject: str  # the object or joint that it moves
    target: str | None  # the object or region that it moves it to
    instruction: str

    def __str__(self) -> str:
        return " ".join(filter(None, (self.kind.name, self.subject, self.target)))

    @property
    def needs(self) -> list[Fact]:
        return self.kind.needs(self)

    @property
    def effect(self) -> Fact:
        return (self.kind.predicate, *filter(None, (self.subject, self.target)))

    @property
    def picks(self) -> bool:
        return self.kind.predicate == "holding"

    @property
    def carried(self) -> str | None:
        """The object that must be in the gripper when the skill starts."""
        return self.subject if ("holding", self.subject) in self.needs else None

    def bodies(self, scene: Scene) -> set[str]:
        """The bodies that the skill concerns, which stay unmasked."""
        return {owner for name in (self.subject, self.target) if name and (owner := scene.owner(name))}

    def reference(self, scene: Scene) -> Pose:
        return self.kind.reference(self, scene)

    def achieved(self, scene: Scene) -> bool:
        return bool(self.kind.achieved(self, scene))
