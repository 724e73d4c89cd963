"""Finding objects whose poses are not known, and telling identical ones apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from perception.articulation import measure
from perception.backends import Detection, Detector, PoseEstimator
from perception.beliefs import Belief
from perception.boxes import Boxes, clearance, corners
from perception.evidence import Evidence
from perception.looks import Look
from perception.registration import distances, normal_equations

_CONVINCING = 0.9
_DISTANCE_COST = 0.5  # the share of its score that a fit loses for each metre from where it was expected
_TIPPING_COST = 0.2  # and for being another way up
_DEEPEST = 0.012  # that it may seem to be inside something else
_MOVING_PARTS = -2  # as an owner of points
_IDENTITY = np.eye(4)
_RIVAL, _ELSEWHERE = 0.95, 0.012  # a fit with this share of the best score, and a surface this far from it
_TORN = 0.45  # what such a rival leaves of the confidence
_LEAST_ERROR, _POINT_ERROR = 0.001, 0.003


@dataclass(frozen=True)
class Finder:
    detector: Detector
    estimator: PoseEstimator
    kinds: Sequence[str]  # all that the scene has

    def detect(self, look: Look, kind: str) -> list[Detection]:
        return [each for each in self.detector.detect(look, self.kinds) if each.kind in (None, kind)]

    def find(self, look: Look, lost: Sequence[Belief], obstacles: Boxes) -> list[Belief]:
        """Those that are found. The largest kind goes first, because a small object fits on part of a large one."""
        found: list[Belief] = []
        for model in sorted(dict.fromkeys(each.model for each in lost), key=lambda model: -model.whole.area):
            alike, fits = [each for each in lost if each.model is model], []
            for belief in alike:
                if (fit := self._best_fit(look, belief, obstacles)) and fit.sure:
                    take(look, fit)
                    fits.append(fit)
                    obstacles = np.vstack([obstacles, fit.shape])
            found += _identified(look, fits, alike)
        return found

    def _best_fit(self, look: Look, belief: Belief, obstacles: Boxes) -> Belief | None:
        scored: list[tuple[float, Belief]] = []
        for poses in self.estimator.register(look, belief.model, self.detect(look, belief.model.kind), belief.pose):
            for pose in poses:
                fit = articulated(look, replace(belief, pose=pose), stirred=True)
                seen = evidence(look, fit)
                sunk = look.table_height - corners(fit.shape)[:, 2].min() if fit.model.movable else 0
                if max(sunk, -float(clearance(fit.shape, _IDENTITY, obstacles, 0))) < _DEEPEST:
                    fit = replace(fit, confidence=float(seen.confidence[0]))
                    scored.append((float(seen.score[0]) * fit.confidence * _likelihood(fit, belief), fit))
            scored.sort(key=lambda pair: -pair[0])
            if scored and scored[0][1].confidence >= _CONVINCING:
                break
        if not scored:
            return None
        (top, best), *others = scored
        torn = any(
            _ELSEWHERE < apart(best, fit) < best.model.whole.surface.radius
            for score, fit in others
            if score > _RIVAL * top
        )
        if best.model.articulations:  # it was fitted with its joints at 0
            best = articulated(look, self.refitted(look, best), stirred=True)
        return replace(best, confidence=best.confidence * (_TORN if torn else 1), error=position_error(look, best))

    def refitted(self, look: Look, belief: Belief) -> Belief:
        """Its base, tracked from where it is believed to be."""
        with look.tentatively():
            look.release(belief.number)
            for link, pose in zip(belief.model.links, belief.link_poses, strict=True) if belief.joints.size else ():
                look.claim(link.surface, pose, belief.number if link is belief.model.base else _MOVING_PARTS)
            points = look.around(belief.model.base.surface, belief.pose, belief.number)
        fit = replace(belief, pose=self.estimator.track(look, belief.model, points, belief.pose))
        return replace(fit, error=position_error(look, fit))


def take(look: Look, belief: Belief) -> None:
    """Let the object explain the points that lie on it."""
    for link, pose in zip(belief.model.links, belief.link_poses, strict=True):
        look.claim(link.surface, pose, belief.number)


def evidence(look: Look, belief: Belief) -> Evidence:
    """Over all its links."""
    links, totals = belief.model.links, np.zeros((3, 1))
    sizes = np.array([link.area for link in links])
    for link, pose, share in zip(links, belief.link_poses, sizes / sizes.sum(), strict=True):
        seen = look.evidence(link.surface, pose[None], belief.number)
        totals += share * np.array([seen.support, seen.conflict, seen.likeness])
    return Evidence(*totals)


def articulated(look: Look, belief: Belief, stirred: bool) -> Belief:
    """With its joints measured. One that nothing has `stirred` stays as well known as it was."""
    if not len(joints := belief.joints.copy()):
        return belief
    with look.tentatively():  # or a cabinet's wall would pass for the side of a shut drawer
        look.release(belief.number)
        look.claim(belief.model.base.surface, belief.pose, belief.number)
        for joint, row in zip(belief.model.articulations, joints, strict=True):
            position, error = measure(look, joint, belief.pose, row[0])
            if stirred or error <= row[1] or abs(position - row[0]) > error + row[1]:
                row[:] = position, error
    return replace(belief, joints=joints)


def position_error(look: Look, belief: Belief) -> float:
    """How far its centre could move, the easiest way, without fitting the points noticeably worse."""
    surface = belief.model.base.surface
    seen = look.sample(look.around(surface, belief.pose, belief.number), 500)
    stiffness, _ = normal_equations(surface, seen, belief.pose, surface.centre, 0.003)
    return float(np.hypot(_LEAST_ERROR, _POINT_ERROR * np.linalg.eigvalsh(np.linalg.inv(stiffness)[:3, :3])[-1] ** 0.5))


def _likelihood(fit: Belief, expected: Belief) -> float:
    gap, tilt = np.linalg.norm(fit.centre - expected.centre), np.linalg.norm(fit.pose[2, :3] - expected.pose[2, :3])
    return (1 - _DISTANCE_COST * min(float(gap), 1)) * (1 - _TIPPING_COST * min(float(tilt), 1))


def apart(one: Belief, other: Belief) -> float:
    """Between the surfaces, so that a symmetric object is no distance from its turned self."""
    surface = one.model.whole.surface
    points = surface.points[:200] @ one.pose[:3, :3].T + one.pose[:3, 3]
    return float(np.quantile(distances(surface, points, other.pose), 0.98))


def _identified(look: Look, fits: Sequence[Belief], alike: Sequence[Belief]) -> list[Belief]:
    """Identical objects get the names that leave each nearest to where it was expected."""
    if len(alike) == 1 or not fits:
        return list(fits)
    gaps = np.array([[np.sum((fit.centre - each.centre) ** 2) for each in alike] for fit in fits])
    named = [
        replace(fits[fit], name=alike[each].name, number=alike[each].number)
        for fit, each in zip(*linear_sum_assignment(gaps), strict=True)
    ]
    for fit in fits:
        look.release(fit.number)
    for belief in named:
        take(look, belief)
    return named
