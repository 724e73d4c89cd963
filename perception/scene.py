"""The scene estimate, and the seam through which everything but the scorer and the teacher sees the world."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from perception.boxes import Boxes, corners
from perception.poses import Array, Pose, upright

Image = NDArray[np.uint8]  # (height, width, 3) RGB, top row first

SURE = 0.5  # nothing is done on an estimate with less confidence
_LEVEL = 0.99  # a region with an axis this close to vertical does not slope


@dataclass(frozen=True)
class Body:
    """An object or a fixture, in the world frame."""

    pose: Pose
    shape: Boxes
    speed: float  # of its fastest point, in m/s
    movable: bool
    confidence: float = 1.0  # from 0 to 1, that it is this object and about here
    error: float = 0.0  # if so, how far off its position may be, in metres

    @property
    def sure(self) -> bool:
        return self.confidence >= SURE

    @property
    def bounds(self) -> tuple[Array, Array]:
        """The lowest and the highest x, y and z that it covers."""
        points = corners(self.shape)
        return points.min(axis=0), points.max(axis=0)


@dataclass(frozen=True)
class Region:
    """A box to put things in or on. Its z is the direction that "on" is measured along: up, unless it slopes."""

    owner: str | None  # None for a zone of the table
    pose: Pose
    half_size: Array


def make_region(owner: str | None, pose: Pose, half_size: Array, movable: bool) -> Region:
    """The region of a box with any axis up. That of a `movable` owner never slopes."""
    axes = pose[:3, :3]
    frame = upright(pose) if abs(axes[2]).max() > _LEVEL or movable else pose
    return Region(owner, frame, abs(frame[:3, :3].T @ axes) @ half_size)


@dataclass(frozen=True)
class Joint:
    """A drawer, a door or a knob. Positions are in metres for a slide and radians for a hinge."""

    owner: str
    slides: bool
    anchor: Array
    axis: Array
    position: float
    states: Mapping[str, tuple[float, float]]  # the range of positions that counts as "open", "turnon", ...
    part: NDArray[np.bool_]  # which boxes of the owner's shape it moves
    error: float = 0.0  # how far off `position` may be


@dataclass(frozen=True)
class Scene:
    bodies: Mapping[str, Body]
    regions: Mapping[str, Region]
    joints: Mapping[str, Joint]
    furniture: Boxes

    def owner(self, name: str) -> str | None:
        """The body that a body, region or joint belongs to."""
        if name in self.bodies:
            return name
        return self.joints[name].owner if name in self.joints else self.regions[name].owner

    def shape(self, name: str) -> Boxes:
        """The shape of a joint's moving part, or of a body."""
        if joint := self.joints.get(name):
            return self.bodies[joint.owner].shape[joint.part]
        return self.bodies[name].shape

    def obstacles(self, without: str | None = None) -> Boxes:
        """Every shape but that of one body or moving part."""
        shapes = {name: body.shape for name, body in self.bodies.items()}
        if joint := self.joints.get(without or ""):
            shapes[joint.owner] = shapes[joint.owner][~joint.part]
        elif without:
            del shapes[without]
        return np.vstack([self.furniture, *shapes.values()])


class Perception(Protocol):
    def scene(self) -> Scene:
        """The scene as it is now."""

    def glance(self) -> Scene:
        """The scene, up to date only around the gripper. It is quick enough to ask for at every step."""

    def cloud(self, without: str | None) -> Array:
        """Obstacle points (n, 3) in the world frame, with the robot and the body `without` removed."""

    def wrist_view(self, keep: Collection[str], size: int) -> Image:
        """The wrist camera's picture, black wherever it shows a body that is not in `keep`."""


@dataclass(frozen=True)
class Redrawn:
    """Implements `Perception`: another's, with a different wrist view."""

    perception: Perception
    draw: Callable[[Collection[str], int], Image]

    def scene(self) -> Scene:
        return self.perception.scene()

    def glance(self) -> Scene:
        return self.perception.glance()

    def cloud(self, without: str | None) -> Array:
        return self.perception.cloud(without)

    def wrist_view(self, keep: Collection[str], size: int) -> Image:
        return self.draw(keep, size)
