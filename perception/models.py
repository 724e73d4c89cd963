"""What perception is told beforehand: the kinds of object, roughly where each one starts, and the workspace."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from perception.boxes import Boxes
from perception.clouds import VOXEL, skin
from perception.meshes import Mesh, joined
from perception.poses import UP, Array, Pose, make_pose, turn, turn_about
from perception.scene import Region
from perception.surfaces import Surface, mesh_surface


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid piece, in its model's frame with every joint at 0."""

    mesh: Mesh  # what cameras see
    shape: Boxes  # what it collides with

    @cached_property
    def surface(self) -> Surface:
        return mesh_surface(self.mesh)

    @property
    def area(self) -> float:
        return len(self.surface.points) * self.surface.spacing**2

    @cached_property
    def skin(self) -> Array:
        return skin(self.shape)


@dataclass(frozen=True, eq=False)
class Articulation:
    """A drawer, a door or a knob, in its model's frame."""

    link: Link
    slides: bool
    anchor: Array
    axis: Array
    limits: tuple[float, float]
    states: Mapping[str, tuple[float, float]]
    suffixes: Sequence[str]  # what the scene calls it, after its owner's name

    def motions(self, positions: Array | float) -> Pose:
        along = np.multiply.outer(positions, self.axis)
        return make_pose(along) if self.slides else turn_about(self.anchor, turn(along))


@dataclass(frozen=True)
class Site:
    """A region of a model."""

    pose: Pose
    half_size: Array
    link: int = 0  # which carries it: 0 for the base, then one for each articulation


@dataclass(frozen=True, eq=False)
class Model:
    """A kind of object. Identical objects share one."""

    kind: str
    base: Link
    movable: bool = True  # a fixture stays upright and where it is
    up: Array = field(default_factory=UP.copy)  # in its own frame, as it usually stands
    sites: Mapping[str, Site] = field(default_factory=dict)  # by what follows the object's name, such as "_top_side"
    articulations: Sequence[Articulation] = ()

    @cached_property
    def links(self) -> list[Link]:
        return [self.base, *(each.link for each in self.articulations)]

    @cached_property
    def whole(self) -> Link:
        """All of it, with every joint at 0."""
        if not self.articulations:
            return self.base
        return Link(joined(link.mesh for link in self.links), np.vstack([link.shape for link in self.links]))

    @cached_property
    def standing(self) -> Array:
        """The least rotation that stands it up."""
        return Rotation.align_vectors(UP, self.up)[0].as_matrix()

    def prepared(self) -> "Model":
        """Do now the sampling that the first look would have to."""
        for link in (self.whole, *self.links):
            _ = link.surface, link.skin
        return self


@dataclass(frozen=True)
class Thing:
    name: str
    kind: str
    model: Model | None  # None if it has no mesh: it is then modelled on the points that it first shows
    start: Array  # (3,) roughly: nearer to it than to the start of an identical object


@dataclass(frozen=True)
class Workspace:
    table_height: float  # of a level table
    furniture: Boxes  # the table, and whatever else never moves
    low: Array  # the corners of the space that is looked at
    high: Array
    zones: Mapping[str, Region] = field(default_factory=dict)

    @cached_property
    def skin(self) -> Array:
        """Points on the furniture, from the table's top upwards."""
        points, low = skin(self.furniture), np.append(self.low[:2], self.table_height - VOXEL)
        return points[((low < points) & (points < self.high)).all(axis=1)]
