"""The camera seam: calibrated, timestamped pictures. A camera's x points right, y down and z ahead."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from perception.poses import Array, Pose
from perception.scene import Image

Depth = NDArray[np.float32]  # (height, width) in metres along z; 0, NaN and infinity all mean "no reading"

DEPTH_NOISE = 0.002  # the standard deviation of a usual camera's reading at 1 m


@dataclass(frozen=True)
class Lens:
    """A pinhole without distortion, in pixels. The centre of the top left pixel is (0, 0), as in OpenCV."""

    fx: float
    fy: float
    cx: float
    cy: float

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])


@dataclass(frozen=True)
class Frame:
    colour: Image
    depth: Depth | None  # aligned with `colour`; None from a plain camera
    lens: Lens
    world_from_camera: Pose  # when it was taken
    time: float  # when it was taken, in seconds on the robot's clock


class Camera(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def on_wrist(self) -> bool:
        """Whether it moves with the gripper."""

    def capture(self) -> Frame:
        """The newest picture."""
