"""A camera on a robot: its pictures, straightened and placed in the world."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np

from perception.cameras import Depth, Frame, Lens
from perception.poses import Pose
from perception.scene import Image
from robots.polling import Polled
from robots.safety import Guard


@dataclass(frozen=True)
class Shot:
    """A picture as its camera gives it."""

    colour: Image
    depth: Depth | None
    lens: Lens | None  # None from a camera that does not know its own
    time: float
    distortion: Sequence[float] = ()  # OpenCV's coefficients


class Feed(Protocol):
    def taken(self) -> float:
        """The time of the newest picture. It is asked at every tick, so it must be quick."""

    def newest(self) -> Shot: ...


class LiveFeed(Polled[Shot]):
    """Implements `Feed`, for a device whose `grab` waits for its next picture."""

    def __init__(self, name: str, grab: Callable[[], Shot]) -> None:
        super().__init__(f"the camera {name}", grab)

    def taken(self) -> float:
        return self.newest().time


@dataclass(frozen=True)
class Mount:
    pose: Pose  # of the camera, in the gripper's frame if `on_wrist`, and else in the frame of the robot's base
    on_wrist: bool
    lens: Lens | None = None  # for a camera that does not know its own
    distortion: Sequence[float] = ()


def fresh_shot(name: str, feed: Feed, guard: Guard) -> Shot:
    guard.check_camera(name)
    return feed.newest()


class MountedCamera:
    """Implements `Camera`."""

    def __init__(self, name: str, feed: Feed, mount: Mount, guard: Guard) -> None:
        self.name, self.on_wrist = name, mount.on_wrist
        self._feed, self._mount, self._guard = feed, mount, guard
        self._newest: Frame | None = None

    def capture(self) -> Frame:
        """The same frame for as long as there is no newer picture."""
        shot = fresh_shot(self.name, self._feed, self._guard)
        if self._newest is None or self._newest.time != shot.time:
            self._newest = self._placed(shot)
        return self._newest

    def _placed(self, shot: Shot) -> Frame:
        mount, limits = self._mount, self._guard.limits
        shot = shot if shot.lens else replace(shot, lens=mount.lens, distortion=mount.distortion)
        assert shot.lens
        colour, depth = shot.colour, shot.depth
        if any(shot.distortion):
            across, down = _straightening(shot.lens, tuple(shot.distortion), colour.shape[1::-1])
            colour = np.asarray(cv2.remap(colour, across, down, cv2.INTER_LINEAR))
            depth = None if depth is None else np.asarray(cv2.remap(depth, across, down, cv2.INTER_NEAREST))
        parent = limits.pose(self._guard.joints_at(shot.time)) if self.on_wrist else limits.arm.world_from_base
        return Frame(colour, depth, shot.lens, parent @ mount.pose, shot.time)


@lru_cache(maxsize=8)
def _straightening(lens: Lens, distortion: tuple[float, ...], size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    return cv2.initUndistortRectifyMap(lens.matrix, np.array(distortion), np.eye(3), lens.matrix, size, cv2.CV_32FC1)
