"""The two seams of camera perception. Whatever they propose is weighed against the depth before it is believed."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from perception.looks import Look
from perception.models import Model
from perception.poses import Pose
from perception.surfaces import Indices


@dataclass(frozen=True)
class Detection:
    points: Indices  # into `Look.points`; `Look.points_in` gives those of a mask
    kind: str | None = None  # None leaves the naming to the pose estimator


class Detector(Protocol):
    def detect(self, look: Look, kinds: Collection[str]) -> Sequence[Detection]:
        """Where objects of these kinds may be. It is asked again, about the same look, after each is found."""


class PoseEstimator(Protocol):
    def register(self, look: Look, model: Model, detections: Sequence[Detection], expected: Pose) -> Iterable[Pose]:
        """Batches (n, 4, 4) of poses in the world that the object may have. None is asked for once one convinces."""

    def track(self, look: Look, model: Model, points: Indices, expected: Pose) -> Pose:
        """The pose of an object that is within a centimetre or so of `expected`. `points` are those near it."""
