"""Where an object could be let go, and from which side, whatever the grasp."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from perception.boxes import Boxes, box_axes, centre_of, clearance, corners, free_travel, make_boxes, moved
from perception.poses import UP, Array, Pose, even_turns, invert, make_pose, shifted, turn, upright
from perception.scene import Region, Scene
from skills.kinds import Skill
from skills.relations import BESIDE, over, within
from skills.situation import Situation

OBJECT_GAP = 0.004
_SAMPLES, _ROUNDS = 240, 10
_ENOUGH = {True: 40, False: 300}  # good spots, by whether the place is ordinary
_YAWS, _LEAN = 32, 0.3
_DOUBTFUL = 50.0  # the cost of a spot where the effect would not hold at once
_INSET = 0.025  # of the centre of mass from the mouth of a bay
_EDGE = 0.018  # the least distance from the object's origin to a region's edge
_SCATTER = 0.004  # around the middle of an object that is stood on
_PROBE = make_boxes(np.zeros(3), 0.01)
_LYING = turn(np.pi / 2 * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]))


@dataclass(frozen=True)
class Spots:
    motions: Pose  # (n, 4, 4) in the world: each takes the object from where it is to just above where it would rest
    costs: Array


class Bay:
    """The space that a place puts its object in."""

    def __init__(self, skill: Skill, situation: Situation) -> None:
        scene = self._scene = situation.scene
        self._skill, self._region = skill, scene.regions.get(skill.target or "")
        self._frame = skill.reference(scene)
        self._shape, self._origin = scene.shape(skill.subject), scene.bodies[skill.subject].pose[:3, 3]
        obstacles = scene.obstacles(without=skill.subject)
        near = np.linalg.norm(obstacles[:, :2] - self._frame[:2, 3], axis=1) < 0.55 + obstacles[:, 12:].max(axis=1)
        self.obstacles = obstacles[near]
        self._shared = any(later.target == skill.target and later != skill for later in situation.upcoming)
        doors = skill.target, scene.owner(str(skill.target))
        self._shut = any(later.kind.predicate == "close" and later.subject in doors for later in situation.upcoming)
        self._slopes = self._region is not None and self._region.pose[2, 2] < 0.99
        self._floor, self._roof = -np.inf, np.inf
        self.opening: Array | None = None  # the way out, if it has a roof
        if self._region and self._region.owner and skill.kind.predicate == "in":
            self._survey(self._region, np.vstack([scene.furniture, scene.bodies[self._region.owner].shape]))

    @property
    def ordinary(self) -> bool:
        """Whether the object goes in from above, the way up that it is."""
        return self.opening is None and not self._slopes and self._stances[0, 2, 2] > 0.5

    def spots(self, rng: np.random.Generator, gripper: Pose | None = None) -> Spots:
        """Knowing how the `gripper` holds the object saves looking at spots that it could not serve."""
        found: list[tuple[Pose, Array]] = []
        good = 0
        while len(found) < _ROUNDS and good < _ENOUGH[self.ordinary]:
            found.append(self._sample(self._orientations(rng, gripper), rng))
            good += (found[-1][1] < _DOUBTFUL).sum()
        return Spots(*map(np.concatenate, zip(*found, strict=True)))

    def way_out(self, motions: Pose) -> Array:
        """For a bay with a roof: the shifts (n, 3) that take the object from each spot to outside, and a little up."""
        assert self.opening is not None
        rear = (self._points(motions) @ self.opening).min(axis=1)
        headroom = self._roof - self._points(motions)[..., 2].max(axis=1)
        return (self._front + 0.05 - rear)[:, None] * self.opening + (headroom / 2).clip(0, 0.04)[:, None] * UP

    def _survey(self, region: Region, walls: Boxes) -> None:
        def room(direction: Array) -> float:
            return float(free_travel(_PROBE, self._frame[None], direction, walls, 0, 0.3)[0]) + 0.01

        self._floor = self._frame[2, 3] - room(-UP)
        if (headroom := room(UP)) < 0.3:
            self._roof = self._frame[2, 3] + headroom
            self.opening = max((sign * axis for axis in self._frame[:3, :2].T for sign in (1, -1)), key=room)
            self._front = self._frame[:3, 3] @ self.opening + abs(self.opening @ self._frame[:3, :3]) @ region.half_size

    @cached_property
    def _stances(self) -> Array:
        """Rotations (n, 3, 3) that square the object up with the world, each with a side down on which it fits."""
        level = np.eye(3)
        if self.opening is not None or self._slopes:  # there is no room for one that sags in the gripper
            axes = self._scene.bodies[self._skill.subject].pose[:3, :3].T
            axis = max((*axes, *-axes), key=lambda each: each[2])
            level = Rotation.align_vectors(UP, axis)[0].as_matrix()
        largest = self._shape[self._shape[:, 12:].prod(axis=1).argmax()][None]
        square = upright(make_pose(rotation=level @ box_axes(largest)[0]))[:3, :3].T @ level
        stances = np.array([square, *(_LYING @ square)])
        if self._region is None or self._skill.kind.predicate != "in":
            return stances[:1]
        heights = (corners(self._shape) - self._origin) @ stances[:, 2].T
        top = self._frame[2, 3] + self._region.half_size[2]
        ceiling = min(self._roof - 0.018, top + 0.003 if self._shut else np.inf)
        fits = (self._floor - heights.min(axis=0) < top - 0.004) & (self._floor + np.ptp(heights, axis=0) < ceiling)
        if not fits.any() or (fits[0] and self.opening is None):
            return stances[:1]
        return stances[fits]

    def _points(self, motions: Pose) -> Array:
        return corners(self._shape) @ motions[:, :3, :3].swapaxes(1, 2) + motions[:, None, :3, 3]

    def _orientations(self, rng: np.random.Generator, gripper: Pose | None) -> Array:
        """Rotations (n, 3, 3) of the object to a yaw of the target's frame. A lean lengthens the arm's reach."""
        yaws = even_turns(_YAWS)
        leans = turn(_LEAN * self.ordinary * np.vstack([yaws[:: _YAWS // 8, 0], np.zeros((8, 3))]))
        frame = self._region.pose if self._region else self._frame
        rotations = (frame[:3, :3] @ yaws[:, None, None] @ leans[:, None] @ self._stances).reshape(-1, 3, 3)
        if gripper is not None and not self.ordinary:
            pointing = rotations @ gripper[:3, 2]
            usable = pointing[:, 2] < 0.2
            if self.opening is not None:  # the wrist has to stay outside
                wrists = rotations @ (gripper[:3, 3] - 0.05 * gripper[:3, 2] - centre_of(self._shape))
                usable &= wrists @ self.opening > 0.75 * np.linalg.norm(wrists[:, :2], axis=1)
            rotations = rotations[usable] if usable.any() else rotations
        return rotations[rng.integers(len(rotations), size=_SAMPLES)]

    def _sample(self, rotations: Array, rng: np.random.Generator) -> tuple[Pose, Array]:
        region, predicate = self._region, self._skill.kind.predicate
        frame = region.pose if region else self._frame
        spread = rng.uniform(-1, 1, (_SAMPLES, 2))
        extent = np.maximum(region.half_size[:2] - _EDGE, 0) if region else np.full(2, _SCATTER)
        if predicate == "beside":
            extent = self._reach_of(self._scene.shape(str(self._skill.target))) + self._reach_of(self._shape) + BESIDE
        local = np.column_stack([spread * extent, np.full(_SAMPLES, 0.015 * self._slopes)])
        motions = make_pose(local @ frame[:3, :3].T + frame[:3, 3] - rotations @ self._origin, rotations)

        heights = self._points(motions)[..., 2]
        if self.opening is None:
            reach = np.linalg.norm(self.obstacles[:, :2] - frame[:2, 3], axis=1) - self.obstacles[:, 12:].max(axis=1)
            start = corners(self.obstacles[reach < 0.3])[:, 2].max() + 0.01
        else:
            start = self._floor + 0.008
        motions = shifted(motions, (start - heights.min(axis=1))[:, None] * UP)
        valid = clearance(self._shape, motions, self.obstacles) > OBJECT_GAP / 2
        fall = free_travel(self._shape, motions, -UP, self.obstacles, OBJECT_GAP, start - frame[2, 3] + 0.15)
        motions = shifted(motions, -fall[:, None] * UP)

        sideways_room = clearance(self._shape, shifted(motions, 0.012 * UP), self.obstacles, limit=0.01)
        costs = 90 * (start - fall - frame[2, 3]) - 80 * sideways_room + 3 * (rotations[:, :, 2] @ frame[:3, 2] < 0.5)
        origins = motions[:, :3, :3] @ self._origin + motions[:, :3, 3] - OBJECT_GAP * UP
        if predicate == "beside":
            target = self._scene.shape(str(self._skill.target))
            valid &= abs(clearance(self._shape, motions, target, 2 * BESIDE) - BESIDE / 2) < BESIDE / 4
        elif region and predicate == "on":
            valid &= over(origins, region)
        elif region and self.opening is None:  # what lands on a heap may yet slide in
            proud = self._points(motions)[..., 2].max(axis=1) > frame[2, 3] + region.half_size[2] + 2 * OBJECT_GAP
            costs += 2 * _DOUBTFUL * (~within(origins, region) | (proud & self._shut))
        elif region and self.opening is not None:
            depths = self._front - self._points(motions) @ self.opening
            inset = self._front - (motions[:, :3, :3] @ centre_of(self._shape) + motions[:, :3, 3]) @ self.opening
            valid &= within(origins, region, margin=0.002) & (inset > _INSET)
            valid &= (depths.min(axis=1) > -0.01) | (not self._shut)
            costs -= 25 * inset.clip(None, 2 * _INSET)
            path = shifted(motions[:, None], np.linspace(0, 1, 6)[:, None] * self.way_out(motions)[:, None])
            valid &= clearance(self._shape, path, self.obstacles, limit=0.004).min(axis=1) > 0.002
        if region and self.opening is None:  # keep to the middle, unless room must be left for the next object
            costs += (-0.7 * np.linalg.norm(spread, axis=1)) if self._shared else 0.2 * np.linalg.norm(spread, axis=1)
        return motions[valid], costs[valid]

    def _reach_of(self, shape: Boxes) -> Array:
        points = corners(moved(shape, invert(self._frame)))
        return np.full(2, np.ptp(points[:, :2], axis=0).max() / 2)


def is_roofed(scene: Scene, name: str) -> bool:
    """Whether something fixed is over the middle of an object."""
    points = corners(scene.shape(name))
    top = make_pose([*points[:, :2].mean(axis=0), points[:, 2].max()])
    fixed = np.vstack([scene.furniture[:0], *(body.shape for body in scene.bodies.values() if not body.movable)])
    return bool(free_travel(_PROBE, top[None], UP, fixed, 0, 0.2)[0] < 0.2)
