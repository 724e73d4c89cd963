"""What is believed of one object, and how that appears in the scene."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from perception.boxes import Boxes, make_boxes, moved
from perception.meshes import box_mesh
from perception.models import Link, Model, Thing, Workspace
from perception.poses import Array, Pose, make_pose
from perception.scene import SURE, Body, Joint, Region, Scene, make_region

_STAND_IN = make_boxes([0, 0, 0], [0.02, 0.02, 0.02])  # for an object with no mesh


@dataclass(frozen=True)
class Belief:
    name: str
    number: int  # by which it owns a look's points
    model: Model
    pose: Pose
    confidence: float = 0.0
    error: float = 0.05
    speed: float = 0.0
    joints: Array = field(default_factory=lambda: np.empty((0, 2)))  # each one's position, and how far off it may be

    @property
    def sure(self) -> bool:
        return self.confidence >= SURE

    @property
    def vague(self) -> bool:
        """Whether one of its joints could be in a good part of its range."""
        joints = zip(self.model.articulations, self.joints[:, 1], strict=True)
        return any(error > 0.1 * (joint.limits[1] - joint.limits[0]) for joint, error in joints)

    @property
    def centre(self) -> Array:
        return self.pose[:3, :3] @ self.model.whole.surface.centre + self.pose[:3, 3]

    @cached_property
    def link_poses(self) -> list[Pose]:
        joints = zip(self.model.articulations, self.joints[:, 0], strict=True)
        return [self.pose, *(self.pose @ joint.motions(position) for joint, position in joints)]

    @cached_property
    def shape(self) -> Boxes:
        return np.vstack(
            [moved(link.shape, pose) for link, pose in zip(self.model.links, self.link_poses, strict=True)]
        )

    @cached_property
    def regions(self) -> dict[str, Region]:
        poses, movable = self.link_poses, self.model.movable
        return {
            self.name + suffix: make_region(self.name, poses[site.link] @ site.pose, site.half_size, movable)
            for suffix, site in self.model.sites.items()
        }

    @cached_property
    def named_joints(self) -> dict[str, Joint]:
        carriers = np.repeat(np.arange(len(self.model.links)), [len(link.shape) for link in self.model.links])
        rotation, named = self.pose[:3, :3], {}
        for link, (joint, (position, error)) in enumerate(zip(self.model.articulations, self.joints, strict=True), 1):
            line = rotation @ joint.anchor + self.pose[:3, 3], rotation @ joint.axis
            for suffix in joint.suffixes:
                part = carriers == link
                named[self.name + suffix] = Joint(self.name, joint.slides, *line, position, joint.states, part, error)
        return named

    def carried(self, motion: Pose) -> "Belief":
        return replace(self, pose=motion @ self.pose)


def expected(number: int, thing: Thing) -> Belief:
    """Before it has been seen."""
    model = thing.model or Model(thing.kind, Link(box_mesh(_STAND_IN), _STAND_IN))
    joints = np.array([[np.clip(0, *each.limits), np.ptp(each.limits)] for each in model.articulations]).reshape(-1, 2)
    return Belief(thing.name, number, model, make_pose(thing.start, model.standing), joints=joints)


def make_scene(beliefs: Iterable[Belief], workspace: Workspace) -> Scene:
    bodies, regions, joints = {}, dict(workspace.zones), dict[str, Joint]()
    for each in beliefs:
        bodies[each.name] = Body(each.pose, each.shape, each.speed, each.model.movable, each.confidence, each.error)
        regions |= each.regions
        joints |= each.named_joints
    return Scene(bodies, regions, joints, workspace.furniture)
