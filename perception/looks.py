"""One look: the cameras' frames as one cloud of points, and which object explains each."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from perception.cameras import Frame
from perception.evidence import FREE, Evidence, weigh
from perception.jit import hot
from perception.models import Workspace
from perception.poses import Array, Pose
from perception.posture import Posture
from perception.registration import claim
from perception.surfaces import Indices, Surface
from perception.views import make_view, points_of

Mask = NDArray[np.bool_]  # (height, width) of a frame

_ARM_MARGIN, _HAND_MARGIN = 0.012, 0.002


class Look:
    def __init__(self, frames: Mapping[str, Frame], posture: Posture, workspace: Workspace, noise: float) -> None:
        self.frames, self.table_height = frames, workspace.table_height
        self.time = max(frame.time for frame in frames.values())
        self.views = {name: make_view(frame, noise) for name, frame in frames.items() if frame.depth is not None}
        robot, low = np.vstack([posture.arm, posture.hand]), np.append(workspace.low[:2], workspace.table_height)
        robot[:, 12:] += np.where(np.arange(len(robot)) < len(posture.arm), _ARM_MARGIN, _HAND_MARGIN)[:, None]
        clouds = [np.empty((0, 7))]
        for view in self.views.values():
            clouds.append(points_of(view, low, workspace.high, robot, sum(map(len, clouds))))
        self.seen = np.concatenate(clouds)  # as `perception.registration` takes them
        self._owners, self._gaps = np.full(len(self.seen), FREE, np.int32), np.full(len(self.seen), np.inf)

    @property
    def points(self) -> Array:
        """(n, 3) in the world: everything above the table but the robot."""
        return self.seen[:, :3]

    def unexplained(self, among: Indices | None = None) -> Indices:
        return self.owned(FREE) if among is None else among[self._owners[among] == FREE]

    def points_in(self, camera: str, mask: Mask) -> Indices:
        view = self.views[camera]
        numbers = view.numbers[mask[:: view.stride, :: view.stride]]
        return numbers[numbers >= 0].astype(np.intp)

    def mask_of(self, camera: str, points: Indices) -> Mask:
        view, (height, width, _) = self.views[camera], self.frames[camera].colour.shape
        return np.isin(view.numbers, points).repeat(view.stride, 0).repeat(view.stride, 1)[:height, :width]

    def best_camera(self, points: Indices) -> str:
        """The one that most of the points came from."""
        return max(self.views, key=lambda camera: np.isin(self.views[camera].numbers, points).sum())

    def colours(self) -> Array:
        """Of the points, from 0 to 1."""
        return np.concatenate([view.colour[view.numbers >= 0] for view in self.views.values()]) / 255

    def owned(self, owner: int) -> Indices:
        return np.flatnonzero(self._owners == owner)

    def around(self, surface: Surface, pose: Pose, owner: int = FREE, margin: float = 0.015) -> Indices:
        """The points that could be a surface's: those near it that are free or its owner's."""
        centre = pose[:3, :3] @ surface.centre + pose[:3, 3]
        return _within(self.seen, self._owners, owner, centre, surface.radius + margin)

    def sample(self, points: Indices, count: int) -> Array:
        """Up to `count` of them, evenly."""
        return self.seen[points[np.linspace(0, len(points) - 1, min(count, len(points))).astype(int)]]

    def claim(self, surface: Surface, pose: Pose, owner: int) -> None:
        claim(surface, self.seen, pose, owner, self._owners, self._gaps)

    def release(self, owner: int) -> None:
        points = self.owned(owner)
        self._owners[points], self._gaps[points] = FREE, np.inf

    @contextmanager
    def tentatively(self) -> Iterator[None]:
        """Claims and releases in the block are undone after it."""
        owners, gaps = self._owners.copy(), self._gaps.copy()
        yield
        self._owners, self._gaps = owners, gaps

    def evidence(self, surface: Surface, poses: Pose, owner: int = FREE, samples: int = 1200) -> Evidence:
        totals = np.zeros((3, len(poses)))
        for view in self.views.values():
            weigh(surface, poses, samples, view, self._owners, owner, totals)
        return Evidence(*totals)


@hot
def _within(seen: Array, owners: NDArray[np.int32], owner: int, centre: Array, radius: float) -> Indices:
    found, count = np.empty(len(seen), np.intp), 0
    for k in range(len(seen)):
        if owners[k] == FREE or owners[k] == owner:
            found[count] = k
            x, y, z = seen[k, 0] - centre[0], seen[k, 1] - centre[1], seen[k, 2] - centre[2]
            count += x * x + y * y + z * z < radius * radius
    return found[:count]
