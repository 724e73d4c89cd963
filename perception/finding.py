"""Finding objects whose poses are not known, and telling identical ones apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy  # which loads `optimize` only when it is used

from perception.appraisal import apart, articulated, evidence, position_error, take
from perception.backends import Detection, Detector, PoseEstimator
from perception.beliefs import Belief
from perception.boxes import Boxes, clearance, corners
from perception.looks import Look

_CONVINCING = 0.9
_SAMPLES = 4000  # of a surface, to judge a fit by
_ROUGHLY = 0.1  # how well an object's place is known before it is found
_ANYWHERE = 0.3  # the share of its score that a fit keeps, however far from there
_TIPPING_COST = 0.2  # the share that it loses for being another way up
_DEEPEST = 0.012  # that it may seem to be inside something else
_MOVING_PARTS = -2  # as an owner of points
_IDENTITY = np.eye(4)
_RIVAL, _ELSEWHERE = 0.985, 0.012  # a fit with this share of the best score, and a surface this far from it
_TORN = 0.45  # what such a rival leaves of the confidence


@dataclass(frozen=True)
class Finder:
    detector: Detector
    estimator: PoseEstimator
    kinds: Sequence[str]  # all that the scene has

    def detect(self, look: Look, kind: str) -> list[Detection]:
        return [each for each in self.detector.detect(look, self.kinds) if each.kind in (None, kind)]

    def find(self, look: Look, lost: Sequence[Belief], obstacles: Boxes) -> list[Belief]:
        """Those that are found. The largest kind goes first, because a small object fits on part of a large one.

        One that is missed has a second turn if others, whose points may have been in its way, were found after it.
        """
        queue = sorted(lost, key=lambda belief: (-belief.model.whole.area, belief.model.kind))
        fits: list[Belief] = []
        missed: dict[str, int] = {}  # how many had been found by then
        for belief in queue:
            if missed.get(belief.name) == len(fits):
                continue
            fit = self._best_fit(look, belief, np.vstack([obstacles, *(each.shape for each in fits)]))
            if fit and fit.sure:
                take(look, fit)
                fits.append(fit)
            elif belief.name not in missed:
                missed[belief.name] = len(fits)
                queue.append(belief)
        return _identified(look, fits, lost)

    def _best_fit(self, look: Look, belief: Belief, obstacles: Boxes) -> Belief | None:
        scored: list[tuple[float, Belief]] = []
        for poses in self.estimator.register(look, belief.model, self.detect(look, belief.model.kind), belief.pose):
            for pose in poses:
                fit = articulated(look, replace(belief, pose=pose), stirred=True)
                sunk = look.table_height - corners(fit.shape)[:, 2].min() if fit.model.movable else 0
                if (overlap := max(sunk, -float(clearance(fit.shape, _IDENTITY, obstacles, 0)))) < _DEEPEST:
                    seen = evidence(look, fit, _SAMPLES)
                    fit = replace(fit, confidence=float(seen.confidence[0]))
                    plausibility = _likelihood(fit, belief) * (1 - (overlap / _DEEPEST) ** 2 / 3)
                    scored.append((float(seen.score[0]) * fit.confidence * plausibility, fit))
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
            best = replace(best, confidence=float(evidence(look, best, _SAMPLES).confidence[0]))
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


def _likelihood(fit: Belief, expected: Belief) -> float:
    gap = max(float(np.linalg.norm(fit.centre - expected.centre)) - _ROUGHLY, 0)
    tilt = min(float(np.linalg.norm(fit.pose[2, :3] - expected.pose[2, :3])), 1)
    return (1 - _TIPPING_COST * tilt) * (_ANYWHERE + (1 - _ANYWHERE) / (1 + (gap / _ROUGHLY) ** 2))


def _identified(look: Look, fits: Sequence[Belief], lost: Sequence[Belief]) -> list[Belief]:
    """Identical objects get the names that leave each nearest to where it was expected."""
    gaps = [
        [np.sum((fit.centre - each.centre) ** 2) if each.model is fit.model else np.inf for each in lost]
        for fit in fits
    ]
    owners = [
        lost[index] for index in scipy.optimize.linear_sum_assignment(np.reshape(gaps, (len(fits), len(lost))))[1]
    ]
    named = [replace(fit, name=owner.name, number=owner.number) for fit, owner in zip(fits, owners, strict=True)]
    if any(fit.name != owner.name for fit, owner in zip(fits, owners, strict=True)):
        for fit in fits:
            look.release(fit.number)
        for belief in named:
            take(look, belief)
    return named
