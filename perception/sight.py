"""Perception from cameras alone. It is given nothing that could tell it where an object truly is."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import PIL.Image

from perception.backends import Detector, PoseEstimator
from perception.beliefs import make_scene
from perception.cameras import DEPTH_NOISE, Camera, Frame
from perception.checks import check_calibration, checked
from perception.clusters import Clusters
from perception.errors import PerceptionError
from perception.finding import Finder
from perception.looks import Look
from perception.masks import Labels, label
from perception.matching import Matcher
from perception.models import Thing, Workspace
from perception.obstacles import obstacle_cloud
from perception.poses import Array
from perception.posture import Posture
from perception.scene import Image, Scene
from perception.tracking import Tracker

_GLANCE_PERIOD, _LOOK_PERIOD = 0.22, 0.38  # seconds: the most often that a glance uses the wrist camera, and all


class Sight:
    """Implements `Perception`, for one episode. `posture` reads the robot's own state."""

    def __init__(
        self,
        cameras: Sequence[Camera],
        posture: Callable[[], Posture],
        things: Sequence[Thing],
        workspace: Workspace,
        detector: Detector | None = None,
        estimator: PoseEstimator | None = None,
        depth_noise: float = DEPTH_NOISE,
    ) -> None:
        self._cameras, self._posture, self._workspace, self._noise = cameras, posture, workspace, depth_noise
        self._wrist = next((camera for camera in cameras if camera.on_wrist), None)
        finder = Finder(detector or Clusters(), estimator or Matcher(), sorted({thing.kind for thing in things}))
        self._tracker = Tracker(things, workspace.furniture, finder)
        self._look: Look | None = None  # the latest with all the cameras
        self._glimpse: Frame | None = None  # the latest from the wrist

    def scene(self) -> Scene:
        self._look_around()
        return make_scene(self._tracker.beliefs.values(), self._workspace)

    def glance(self) -> Scene:
        tracker, posture = self._tracker, self._posture()
        look = self._look or self._look_around()
        tracker.feel(posture)
        if self._wrist and self._glimpse and posture.time - self._glimpse.time > _GLANCE_PERIOD:
            self._glimpse_with(self._wrist, posture)
        blind = self._glimpse is None or self._glimpse.depth is None
        if posture.time - look.time > _LOOK_PERIOD and (blind or tracker.in_doubt):
            self._look_around()
        return make_scene(tracker.beliefs.values(), self._workspace)

    def cloud(self, without: str | None) -> Array:
        look = self._look_around()
        return obstacle_cloud(look, self._tracker.beliefs.values(), self._posture(), self._workspace, without)

    def wrist_view(self, keep: Collection[str], size: int) -> Image:
        if self._wrist is None:
            raise PerceptionError("The policy needs a wrist camera's picture. Add a camera on the wrist.")
        if self._look is None:
            self._look_around()
        posture = self._posture()
        frame = _square(self._glimpse_with(self._wrist, posture))
        beliefs = [belief for belief in self._tracker.beliefs.values() if belief.sure]
        labels = label(frame, beliefs, posture.hand, max(1, len(frame.colour) // size))
        masked = np.isin(labels, [belief.number for belief in beliefs if belief.name not in keep])
        picture = np.array(PIL.Image.fromarray(frame.colour).resize((size, size), PIL.Image.Resampling.NEAREST))
        picture[np.asarray(PIL.Image.fromarray(masked).resize((size, size), PIL.Image.Resampling.NEAREST))] = 0
        return picture

    def frames(self) -> Mapping[str, Frame]:
        """By camera, those that the scene was last estimated from."""
        return (self._look or self._look_around()).frames

    def points(self) -> Array:
        """Of those frames: everything above the table but the robot."""
        return (self._look or self._look_around()).points

    def labels(self, frame: Frame) -> Labels:
        """For each pixel, the index of its object among the scene's bodies, or -1."""
        return label(frame, (belief for belief in self._tracker.beliefs.values() if belief.sure), self._posture().hand)

    def _look_around(self) -> Look:
        frames = {camera.name: checked(camera) for camera in self._cameras}
        if self._look and all(frame is self._look.frames[name] for name, frame in frames.items()):
            return self._look
        posture = self._posture()
        look = Look(frames, posture, self._workspace, self._noise)
        if self._look is None:
            if not look.views:
                raise PerceptionError("No camera gives depth, and poses are measured from it. Add an RGB-D camera.")
            fixed = [camera.name for camera in self._cameras if camera.name in look.views and not camera.on_wrist]
            if (height := check_calibration(look, fixed, posture, self._workspace)) > look.table_height + 0.001:
                self._workspace = replace(self._workspace, table_height=height)
                look = Look(frames, posture, self._workspace, self._noise)
        self._tracker.see(look, posture, everything=True)
        self._look, self._glimpse = look, frames[self._wrist.name] if self._wrist else None
        return look

    def _glimpse_with(self, wrist: Camera, posture: Posture) -> Frame:
        frame, tracker = checked(wrist), self._tracker
        if frame is not self._glimpse:
            tracker.feel(posture)
            if frame.depth is not None and tracker.stirred:
                tracker.see(Look({wrist.name: frame}, posture, self._workspace, self._noise), posture, everything=False)
        self._glimpse = frame
        return frame


def _square(frame: Frame) -> Frame:
    """Its middle."""
    side = min(frame.colour.shape[:2])
    top, left = (np.subtract(frame.colour.shape[:2], side) // 2).tolist()
    window = slice(top, top + side), slice(left, left + side)
    lens = replace(frame.lens, cx=frame.lens.cx - left, cy=frame.lens.cy - top)
    depth = None if frame.depth is None else frame.depth[window]
    return replace(frame, colour=frame.colour[window], depth=depth, lens=lens)
