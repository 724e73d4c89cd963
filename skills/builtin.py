"""The kinds of skill that lilo comes with. Their predicates are LIBERO's, but for `holding` and `beside`."""

from collections.abc import Mapping

import numpy as np

from perception.poses import UP, Pose, make_pose, turn, upright
from perception.scene import Scene
from skills import relations
from skills.kinds import Skill, SkillKind
from skills.layout import Fact, Layout
from skills.situation import Situation

RISE = 0.03
_RELATIONS = {"in": relations.is_in, "on": relations.is_on, "beside": relations.is_beside}


class Pick(SkillKind):
    def subjects(self, layout: Layout) -> Mapping[str, str]:
        return {name: label for name, label in layout.objects.items() if name not in layout.flat}

    def verify(self, skill: Skill, before: Situation, now: Situation) -> bool:
        rise = now.scene.bodies[skill.subject].pose[2, 3] - before.scene.bodies[skill.subject].pose[2, 3]
        return rise >= RISE and now.holds(skill.subject)


class Transfer(SkillKind):
    """Takes an object to a target."""

    def targets(self, layout: Layout) -> Mapping[str, str]:
        return layout.serving(self.name)

    def achieved(self, skill: Skill, scene: Scene) -> bool:
        return _RELATIONS[self.predicate](scene, skill.subject, str(skill.target))


class Place(Transfer):
    subjects = Pick.subjects

    def needs(self, skill: Skill) -> list[Fact]:
        target = str(skill.target)
        room: list[Fact] = [("clear", target)] if self.predicate == "on" else []
        return [("holding", skill.subject), ("exposed", target), *room]

    def reference(self, skill: Skill, scene: Scene) -> Pose:
        target = str(skill.target)
        return upright((scene.regions.get(target) or scene.bodies[target]).pose)


class Push(Transfer):
    def needs(self, skill: Skill) -> list[Fact]:
        return [*super().needs(skill), ("on_table", skill.subject)]

    def reference(self, skill: Skill, scene: Scene) -> Pose:
        """At the object, with x towards the target."""
        start = scene.bodies[skill.subject].pose[:3, 3]
        x, y, _ = scene.regions[str(skill.target)].pose[:3, 3] - start
        return make_pose(start, turn(np.arctan2(y, x) * UP))


class Articulate(SkillKind):
    def subjects(self, layout: Layout) -> Mapping[str, str]:
        return layout.serving(self.name)

    def needs(self, skill: Skill) -> list[Fact]:
        return [("free_hand",), ("not_hidden", skill.subject)]

    def achieved(self, skill: Skill, scene: Scene) -> bool:
        low, high = scene.joints[skill.subject].states[self.predicate]
        return low < scene.joints[skill.subject].position < high


Kinds = Mapping[str, SkillKind]

# Where two kinds have the same effect, the planner prefers the earlier.
KINDS: Kinds = {
    kind.name: kind
    for kind in (
        Pick("pick", "holding"),
        Place("place_in", "in"),
        Place("place_on", "on"),
        Place("place_under", "in"),
        Place("place_beside", "beside"),
        Push("push", "on"),
        Articulate("open", "open"),
        Articulate("close", "close"),
        Articulate("turn_on", "turnon"),
        Articulate("turn_off", "turnoff"),
    )
}


def make_skill(kind: SkillKind, layout: Layout, subject: str, target: str | None = None) -> Skill:
    """The skill with its instruction. Its arguments must be among the kind's subjects and targets."""
    verb = "place" if isinstance(kind, Place) else kind.name.replace("_", " ")
    towards = [(kind.targets(layout) or {})[target]] if target else []
    return Skill(kind, subject, target, " ".join([verb, kind.subjects(layout)[subject], *towards]))
