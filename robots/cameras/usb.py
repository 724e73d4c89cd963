"""A plain camera, through OpenCV. It has no depth, and `lilo calibrate` finds its lens."""

import cv2
import numpy as np

from robots.cameras.mounted import Shot
from robots.clock import Clock
from robots.interface import SetupError


class UsbCamera:
    def __init__(self, device: str, size: tuple[int, int], clock: Clock) -> None:
        self._capture, self._clock = cv2.VideoCapture(device), clock
        if not self._capture.isOpened():
            raise SetupError(f"Cannot open the camera {device}. Look in /dev/v4l/by-id, and join the group `video`.")
        sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        for side, pixels in zip(sides, size, strict=True):
            self._capture.set(side, pixels)
        width, height = (round(self._capture.get(side)) for side in sides)
        if (width, height) != size:
            self.close()
            raise SetupError(f"{device} does not give {size[0]} x {size[1]}. Try `size: [{width}, {height}]`.")

    def grab(self) -> Shot:
        """It is stamped on arrival, before it is decoded."""
        arrived, time = self._capture.grab(), self._clock.now()
        decoded, picture = self._capture.retrieve()
        if not (arrived and decoded):
            raise OSError("it gave no picture")
        return Shot(np.ascontiguousarray(picture[..., ::-1]), None, None, time)

    def close(self) -> None:
        self._capture.release()
