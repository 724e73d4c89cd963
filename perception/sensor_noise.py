"""The faults of a stereo depth camera, to add to a simulated one's perfect pictures."""

from functools import cache

import numpy as np
import scipy  # which loads `ndimage` only when it is used

from perception.cameras import Depth
from perception.jit import hot
from perception.poses import Array
from perception.scene import Image

NEAREST, FARTHEST = 0.07, 4.0  # the range in which it reads depth
_SPREAD_NEAR, _SPREAD_AT_A_METRE = 0.0005, 0.002  # they add up; the second grows with the square of the distance
_STEEPEST = 5.7  # the slope of a surface that is turned 80 degrees away
_COLOUR_SPREAD = 3.0  # of 255 levels
_TILE = 512


def corrupt(colour: Image, depth: Depth, focal_length: float, rng: np.random.Generator) -> tuple[Image, Depth]:
    """Noise along the ray, half of it in blotches; ragged edges with holes and flying pixels; 1 mm steps."""
    return _corrupt(colour, depth, focal_length, _fields(), *rng.integers(_TILE, size=2))


@cache
def _fields() -> Array:
    """Random numbers for each pixel of a tile, which every picture reads from another offset."""
    rng = np.random.default_rng(0)
    white, coarse, across, down = rng.standard_normal((4, _TILE, _TILE))
    blotches = scipy.ndimage.gaussian_filter(coarse, 2, mode="wrap")
    along = (white + blotches / blotches.std()) / np.sqrt(2)
    tints = np.rint(_COLOUR_SPREAD * rng.standard_normal((3, _TILE, _TILE)))
    fields = [along, np.rint(0.4 * across), np.rint(0.4 * down), rng.random((_TILE, _TILE)), *tints]
    return np.stack(fields, axis=-1).astype(np.float32)


@hot
def _corrupt(colour: Image, depth: Depth, focal: float, fields: Array, top: int, left: int) -> tuple[Image, Depth]:
    height, width = depth.shape
    tinted, read = np.empty_like(colour), np.empty_like(depth)
    for row in range(height):
        for column in range(width):
            i, j = (row + top) & (_TILE - 1), (column + left) & (_TILE - 1)
            for channel in range(3):
                tinted[row, column, channel] = min(
                    max(colour[row, column, channel] + fields[i, j, 4 + channel], 0), 255
                )
            v = min(max(row + int(fields[i, j, 2]), 0), height - 2)
            u = min(max(column + int(fields[i, j, 1]), 0), width - 2)
            z, right, below, luck = depth[v, u], depth[v, u + 1], depth[v + 1, u], fields[i, j, 3]
            jump = right - z if abs(right - z) > abs(below - z) else below - z
            edge = abs(jump) * focal > _STEEPEST * z
            if luck < (0.5 if edge else 0.01) or not NEAREST < z < FARTHEST:
                read[row, column] = 0
                continue
            if edge and luck > 0.9:
                z += jump * (luck - 0.9) * 10
            z += fields[i, j, 0] * (_SPREAD_NEAR + _SPREAD_AT_A_METRE * z * z)
            read[row, column] = int(z * 1000 + 0.5) / 1000
    return tinted, read
