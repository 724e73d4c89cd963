"""The embedded pose estimator: a known mesh is tried in many poses on the points, and the best fits are refined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from perception.backends import Detection
from perception.hypotheses import TIPS, centred, spun, swept, yawed
from perception.looks import Look
from perception.models import Model
from perception.poses import UP, Array, Pose, angle_between, distance_between, shifted
from perception.registration import FREELY, UPRIGHT, register
from perception.surfaces import Indices, Surface
from perception.views import FOOTPRINT

_NEAR = 0.1  # to where it is expected: looked at first
_WIDE = np.array([0.6, 0.4, 0.3, 0.2, 0.15, 0.1, 0.1])  # the rounds' widths, as shares of the object's radius
_NARROW = np.array([0.015, 0.012, 0.009, 0.007, 0.005, 0.005])  # in metres
_FINE = np.array([0.01, 0.008, 0.006, 0.004, 0.004, 0.003, 0.003, 0.003])
_SHORTLIST, _FINALISTS = 24, 4
_FEWEST, _LEAST_SEEN = 15, 0.015  # points of a detection, and their share of the surface
_LARGE = 0.1  # the radius past which twice as many yaws are tried
_SEATED, _LIFTED = 0.004, 0.025  # a fit between these heights is also tried on the table
_SUNK = 0.012  # into the table: further than any mesh is wrong


class Matcher:
    """Implements `PoseEstimator`."""

    def register(self, look: Look, model: Model, detections: Sequence[Detection], expected: Pose) -> Iterator[Pose]:
        """Nearby and the same way up, then nearby and any way up, then anywhere."""
        search, stances = _Search(look, model, detections), (TIPS if model.movable else TIPS[:1]) @ model.standing
        centre, reach = expected[:3] @ [*search.surface.centre, 1], _NEAR + search.surface.radius / 2
        yield np.array([search.refined(expected), *search.best(expected[None, :3, :3], centre, reach)])
        if model.movable:
            yield search.best(stances, centre, reach)
        yield search.best(stances, centre, np.inf, swept_stances=1)

    def track(self, look: Look, model: Model, points: Indices, expected: Pose) -> Pose:
        return _register(model, model.base.surface, look.sample(points, 500), expected[None], _FINE)[0]


@dataclass(frozen=True)
class _Search:
    look: Look
    model: Model
    detections: Sequence[Detection]

    @property
    def surface(self) -> Surface:
        return self.model.whole.surface

    @cached_property
    def lumps(self) -> list[Array]:
        """Samples of the detections that are large and tall enough."""
        look, surface = self.look, self.surface
        fewest = max(_FEWEST, _LEAST_SEEN * self.model.whole.area / FOOTPRINT**2)
        lowest = look.table_height + 0.7 * min(np.ptp(surface.points[:300], axis=0).min(), 0.04)
        free = (look.unexplained(each.points) for each in self.detections)
        lumps = (look.sample(points, 4000) for points in free if len(points) >= fewest)
        return [seen for seen in lumps if (seen[:, 2] > lowest).sum() >= _FEWEST]

    def best(self, stances: Array, centre: Array, reach: float, swept_stances: int | None = None) -> Pose:
        """A few fits that differ, with their centres within about `reach` of `centre`."""
        look, model, surface = self.look, self.model, self.surface
        yaws, fits = 24 if surface.radius > _LARGE else 12, [np.empty((0, 4, 4))]
        for seen in self.lumps:
            level = seen[:, :2]
            middle = (level.min(axis=0) + level.max(axis=0)) / 2
            width, gap = np.linalg.norm(level - middle, axis=1).max(), np.linalg.norm(middle - centre[:2])
            if width < 1.3 * surface.radius and gap < reach:
                starts = centred(model, yawed(stances, 12), seen[:, :3], look.table_height)
                fits.append(_register(model, surface, _some(seen, 64), starts, surface.radius * _WIDE))
            if width > min(surface.radius, 0.6 * surface.radius + 0.02) and gap < reach + width:
                starts = swept(
                    model, yawed(stances[:swept_stances], yaws), seen[:, :3], look.table_height, centre, reach
                )
                fits += [self._settled(seen, each[None]) for each in self._leading(starts, 64, _SHORTLIST)]
        finalists = [self.refined(pose) for pose in self._leading(np.concatenate(fits), 300, _FINALISTS)]
        if finalists and model.movable:
            (leader,) = self._leading(np.array(finalists), 1000, 1)
            turns = self._settled(look.seen[look.around(surface, leader)], spun(surface, leader, model.up, 24))
            finalists += [self.refined(pose) for pose in self._leading(turns, 1000, 2)]
        poses = np.reshape(finalists, (-1, 4, 4))
        gaps = self._heights(poses)  # a neighbour's points can lift an object whose top is hidden
        lifted = (gaps > _SEATED) & (gaps < _LIFTED) & model.movable
        return np.concatenate([poses, shifted(poses[lifted], -gaps[lifted, None] * UP)])

    def _heights(self, poses: Pose) -> Array:
        """Of its lowest point, above the table."""
        return (poses[:, 2, :3] @ self.surface.points[:300].T).min(axis=1) + poses[:, 2, 3] - self.look.table_height

    def refined(self, pose: Pose) -> Pose:
        seen = self.look.sample(self.look.around(self.surface, pose), 500)
        return _register(self.model, self.surface, seen, pose[None], _FINE)[0]

    def _settled(self, seen: Array, poses: Pose) -> Pose:
        """Of poses at about one place, among points that may be other objects'."""
        offsets = seen[:, :3] - poses[0, :3] @ [*self.surface.centre, 1]
        near = seen[np.einsum("ni,ni->n", offsets, offsets) < (self.surface.radius + 0.01) ** 2]
        return _register(self.model, self.surface, _some(near, 150), poses, _NARROW)

    def _leading(self, poses: Pose, samples: int, count: int) -> list[Pose]:
        """The best that differ. Much of a fixture's surface is inside it, so its best get more samples."""
        if not self.model.movable:
            poses, samples = self._ranked(poses, samples)[: 60 * count], 3 * samples
        best = self._ranked(poses, samples)[: 20 * count]
        if self.model.movable and count > 2:
            best = best[self._heights(best) > -_SUNK]
        leaders: list[Pose] = []
        while len(best) and len(leaders) < count:
            leaders.append(best[0])
            best = best[(distance_between(best[0], best) > 0.015) | (angle_between(best[0], best) > 0.35)]
        return leaders

    def _ranked(self, poses: Pose, samples: int) -> Pose:
        return poses[np.argsort(-self.look.evidence(self.surface, poses, samples=samples).score, kind="stable")]


def _some(seen: Array, count: int) -> Array:
    return np.ascontiguousarray(seen[:: max(1, len(seen) // count)])


def _register(model: Model, surface: Surface, seen: Array, poses: Pose, widths: Array) -> Pose:
    return register(surface, seen, poses, FREELY if model.movable else UPRIGHT, surface.centre, widths)
