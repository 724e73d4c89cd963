"""Hand-eye calibration: OpenCV's closed form, refined on the corners' reprojection error."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import cv2
import numpy as np
from scipy.optimize import least_squares

from perception.cameras import Lens
from perception.poses import Array, Pose, invert, make_pose, turn
from robots.calibration.board import Sighting
from robots.cameras.mounted import Mount, Shot


@dataclass(frozen=True)
class Calibration:
    mount: Mount
    views: int
    reprojection: float  # root mean square, in pixels
    position_error: float  # standard errors, in metres and radians, from leaving out each view in turn
    rotation_error: float
    scale: float  # of the board as the arm's motion measures it, to its stated size


def solve(grippers: Pose, sightings: Sequence[Sighting], shot: Shot, on_wrist: bool) -> Calibration:
    """`grippers` are in the base's frame, one for each sighting. `shot` is any of the camera's.

    The board lies still for a wrist camera, and is fixed to the gripper for a camera that stands still.
    """
    carriers = grippers if on_wrist else np.linalg.inv(grippers)  # the camera's parent, in the board's parent's frame
    optics = np.array([*astuple(shot.lens), *(shot.distortion or [0] * 5)]) if shot.lens else _lens(sightings, shot)
    boards = np.array([_board_pose(each, optics) for each in sightings])
    halves = (list(part) for poses in (carriers, boards) for part in (poses[:, :3, :3], poses[:, :3, 3]))
    rotation, position = cv2.calibrateHandEye(*halves, method=cv2.CALIB_HAND_EYE_PARK)
    camera = make_pose(position.ravel(), rotation)
    board = carriers[0] @ camera @ boards[0]

    def unpack(changes: Array) -> tuple[Pose, Pose, Array]:
        first, second = (make_pose(each[:3], turn(each[3:])) for each in changes[:12].reshape(2, 6))
        return camera @ first, board @ second, optics + np.pad(changes[12:], (0, 21 - len(changes)))

    def misses(changes: Array, scale: float = 1) -> Array:
        mounted, lying, lens = unpack(changes)
        seen = invert(mounted) @ np.linalg.inv(carriers) @ lying
        pairs = zip(seen, sightings, strict=True)
        points = np.vstack([scale * each.points @ pose[:3, :3].T + pose[:3, 3] for pose, each in pairs])
        pixels, _ = cv2.projectPoints(points, np.zeros(3), np.zeros(3), Lens(*lens[:4]).matrix, lens[4:])
        return np.ravel(pixels[:, 0] - np.vstack([each.pixels for each in sightings]))

    fit = least_squares(misses, np.zeros(12 if shot.lens else 20), loss="soft_l1", x_scale="jac")  # all but k3
    scale = least_squares(lambda free: misses(free[1:], free[0]), [1, *fit.x], x_scale="jac").x[0]
    mounted, _, lens = unpack(fit.x)
    mount = Mount(mounted, on_wrist) if shot.lens else Mount(mounted, on_wrist, Lens(*lens[:4]), lens[4:].tolist())
    spread = _jackknife(fit, [2 * len(each.points) for each in sightings])
    errors = np.sqrt(2 * np.mean(fit.fun**2)), *np.linalg.norm(spread[:6].reshape(2, 3), axis=1)
    return Calibration(mount, len(sightings), *map(float, (*errors, scale)))


def _lens(sightings: Sequence[Sighting], shot: Shot) -> Array:
    points = [each.points.astype(np.float32) for each in sightings]
    pixels = [each.pixels.astype(np.float32) for each in sightings]
    size = shot.colour.shape[1::-1]
    _, lens, distortion, _, _ = cv2.calibrateCamera(
        points, pixels, size, np.eye(3), np.zeros(5), flags=cv2.CALIB_FIX_K3
    )
    return np.array([lens[0, 0], lens[1, 1], lens[0, 2], lens[1, 2], *distortion.ravel()])


def _board_pose(sighting: Sighting, optics: Array) -> Pose:
    lens = Lens(*optics[:4]).matrix
    _, rotation, position = cv2.solvePnP(sighting.points, sighting.pixels, lens, optics[4:], flags=cv2.SOLVEPNP_SQPNP)
    return make_pose(position.ravel(), turn(rotation.ravel()))


def _jackknife(fit: Any, rows: Sequence[int]) -> Array:
    """By whole views, since an arm's own errors move all of a view's corners together."""
    views = np.repeat(np.arange(len(rows)), rows)
    others = (views != view for view in range(len(rows)))
    shifts = np.array([np.linalg.lstsq(fit.jac[kept], fit.fun[kept], rcond=1e-14)[0] for kept in others])
    return np.sqrt(len(rows) - 1) * shifts.std(axis=0)
