"""RGB pictures, stored compressed, and the cameras that took them."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from PIL import Image

Size = tuple[int, int]  # height, width


def compress(images: Sequence[np.ndarray], format: str = "JPEG", **options: Any) -> np.ndarray:
    """Pictures, one above the other and all at the first one's size, as the bytes of one file."""
    buffer = io.BytesIO()
    strip = np.vstack([resize(image, images[0].shape[:2]) for image in images])
    Image.fromarray(strip).save(buffer, format, **{"quality": 85, **options})
    return np.frombuffer(buffer.getvalue(), np.uint8)


def decompress(data: np.ndarray, count: int) -> np.ndarray:
    strip = np.asarray(Image.open(io.BytesIO(data.tobytes()), formats=["JPEG", "PNG"]))
    return strip.reshape(count, -1, *strip.shape[1:])


def film(steps: Iterable[Sequence[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Each step's views compressed on their own, finely enough to train on: all the bytes, and where each starts."""
    frames = [compress(views, quality=95, subsampling=0) for views in steps]
    return np.concatenate(frames), np.cumsum([0, *map(len, frames)])


def resize(image: np.ndarray, size: Sequence[int]) -> np.ndarray:
    if image.shape[:2] == tuple(size):
        return image
    return np.asarray(Image.fromarray(image).resize((size[1], size[0]), Image.Resampling.BICUBIC))


def projection(world_from_camera: np.ndarray, focal: Sequence[float], centre: Sequence[float]) -> np.ndarray:
    """The (3, 4) matrix of a pinhole camera that looks along z, with x right and y down.

    `focal`, `centre` and the projected points are in shares of the picture's width and height.
    """
    intrinsics = np.array([[focal[0], 0, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]])
    return (intrinsics @ np.linalg.inv(world_from_camera)[:3]).astype(np.float32)


def mujoco_projection(position: np.ndarray, axes: np.ndarray, fovy: float, aspect: float = 1) -> np.ndarray:
    """The same for a MuJoCo camera's upright picture. `fovy` is in degrees, and `aspect` is width over height."""
    pose, focal = np.eye(4), 0.5 / np.tan(np.radians(fovy) / 2)
    pose[:3, :3], pose[:3, 3] = axes * [1, -1, -1], position
    return projection(pose, (focal / aspect, focal), (0.5, 0.5))
