"""Where an object is, by geometry, to the standard of stock LIBERO's predicates."""

import numpy as np
from numpy.typing import NDArray

from perception.boxes import clearance
from perception.poses import Array
from perception.scene import Region, Scene
from skills.situation import TOUCHING, slack

CENTRED = 0.03  # between the origins of an object and the one it stands on
BESIDE = 0.08  # the widest gap between neighbours


def within(positions: Array, region: Region, margin: float = 0.0) -> NDArray[np.bool_]:
    """Whether an object with its origin at each of `positions` (..., 3) counts as in the region."""
    offsets, half_size = _offsets(positions, region), region.half_size - margin
    return ((offsets < half_size) & (offsets > -half_size - [0, 0, 0.01 + margin])).all(axis=-1)


def over(positions: Array, region: Region) -> NDArray[np.bool_]:
    """Whether an object with its origin at each of `positions` (..., 3) may count as on the region."""
    offsets = _offsets(positions, region)
    height = offsets[..., 2] - region.half_size[2]
    return (abs(offsets[..., :2]) < region.half_size[:2]).all(axis=-1) & (height > -0.005) & (height < 0.1)


def is_in(scene: Scene, name: str, target: str) -> bool:
    return bool(within(scene.bodies[name].pose[:3, 3], scene.regions[target]))


def is_on(scene: Scene, name: str, target: str) -> bool:
    position = scene.bodies[name].pose[:3, 3]
    if region := scene.regions.get(target):
        above = over(position, region)
    else:
        offset = position - scene.bodies[target].pose[:3, 3]
        above = np.hypot(*offset[:2]) < CENTRED and offset[2] >= -slack(scene, name, target)
    if not above or (owner := scene.owner(target)) is None:
        return bool(above)
    return bool(
        clearance(scene.shape(name), np.eye(4), scene.bodies[owner].shape) < TOUCHING + slack(scene, name, owner)
    )


def is_beside(scene: Scene, name: str, target: str) -> bool:
    """Near it without touching, and standing no higher than it does."""
    shape, other = scene.shape(name), scene.bodies[target].shape
    level = scene.bodies[name].bounds[0][2] < scene.bodies[target].bounds[0][2] + 0.025
    return bool(level and 0 < clearance(shape, np.eye(4), other, 2 * BESIDE) < BESIDE)


def _offsets(positions: Array, region: Region) -> Array:
    return (positions - region.pose[:3, 3]) @ region.pose[:3, :3]
