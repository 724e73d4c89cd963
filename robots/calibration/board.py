"""The ChArUco board: drawing it, and finding its corners."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from perception.poses import Array
from perception.scene import Image

SQUARE = 0.035  # metres, so that it fits on A4 or Letter paper
_SQUARES, _MARKER = (7, 5), 0.75
_PIXELS, _BORDER = 160, 40  # along a square, and around the board, when it is drawn
_FEWEST_CORNERS = 8
_LEAST_SIDE = 480  # a smaller picture is enlarged, or its markers are not read
_REFINING = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 40, 0.001)


@dataclass(frozen=True)
class Sighting:
    points: Array  # (n, 3) on the board
    pixels: Array  # (n, 2)


@dataclass(frozen=True)
class Board:
    square: float = SQUARE

    def picture(self) -> np.ndarray:
        size = [count * _PIXELS + 2 * _BORDER for count in _SQUARES]
        return np.asarray(self._pattern().generateImage(size, marginSize=_BORDER))

    @property
    def pixels_per_metre(self) -> float:
        return _PIXELS / self.square

    def find(self, picture: Image) -> Sighting | None:
        pattern, grey = self._pattern(), cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        zoom = -(-_LEAST_SIDE // min(grey.shape))
        grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        pixels, numbers, _, _ = cv2.aruco.CharucoDetector(pattern).detectBoard(grey)
        if numbers is None or len(numbers) < _FEWEST_CORNERS or pattern.checkCharucoCornersCollinear(numbers):
            return None
        # The detector's own corners lie half a pixel from where OpenCV's camera model has them.
        pixels = cv2.cornerSubPix(grey, pixels - np.float32(0.5), (2 * zoom, 2 * zoom), (-1, -1), _REFINING)
        pixels = (pixels + 0.5) / zoom - 0.5
        return Sighting(pattern.getChessboardCorners()[numbers.ravel()].astype(float), pixels[:, 0].astype(float))

    def _pattern(self) -> Any:
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
        return cv2.aruco.CharucoBoard(_SQUARES, self.square, _MARKER * self.square, markers)
