"""A user's detector or pose estimator, with each answer checked so that a wrong one is named."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from perception.backends import Detection, Detector, PoseEstimator
from perception.errors import PerceptionError
from perception.looks import Look
from perception.models import Model
from perception.poses import Pose
from perception.surfaces import Indices


@dataclass(frozen=True)
class OwnDetector:
    name: str
    detector: Detector

    def detect(self, look: Look, kinds: Collection[str]) -> Sequence[Detection]:
        detections = self.detector.detect(look, kinds)
        if not (isinstance(detections, Sequence) and all(_is_detection(each, look) for each in detections)):
            raise _wrong(self.name, "detect", "a list of `lilo.Detection`s, with points as `look.points_in` gives them")
        return detections


@dataclass(frozen=True)
class OwnEstimator:
    name: str
    estimator: PoseEstimator

    def register(self, look: Look, model: Model, detections: Sequence[Detection], expected: Pose) -> Iterator[Pose]:
        batches = self.estimator.register(look, model, detections, expected)
        for poses in batches if isinstance(batches, Iterable) else [batches]:
            if not _are_poses(poses, 3):
                raise _wrong(self.name, "register", "batches of finite poses, each an array of shape (n, 4, 4)")
            yield poses.astype(float)

    def track(self, look: Look, model: Model, points: Indices, expected: Pose) -> Pose:
        if not _are_poses(pose := self.estimator.track(look, model, points, expected), 2):
            raise _wrong(self.name, "track", "a finite pose, as an array of shape (4, 4)")
        return pose.astype(float)


def _is_detection(given: object, look: Look) -> bool:
    if not (isinstance(given, Detection) and isinstance(points := given.points, np.ndarray)):
        return False
    return points.ndim == 1 and points.dtype.kind == "i" and bool(((points >= 0) & (points < len(look.points))).all())


def _are_poses(given: object, axes: int) -> bool:
    if not isinstance(given, np.ndarray):
        return False
    return given.ndim == axes and given.shape[-2:] == (4, 4) and bool(np.isfinite(given).all())


def _wrong(name: str, method: str, wanted: str) -> PerceptionError:
    return PerceptionError(f"`{method}` of {name} must give {wanted}. See docs/perception.md.")
