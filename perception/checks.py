"""Depth that is unusable or in the wrong unit, and cameras that are not where their calibration says."""

from itertools import permutations

import numpy as np
import scipy  # which loads `ndimage` only when it is used

from perception.cameras import Camera, Frame
from perception.errors import PerceptionError
from perception.looks import Look
from perception.models import Workspace
from perception.poses import Array, invert
from perception.posture import Posture
from perception.views import View, spread

_LEAST_VALID = 0.1  # of a fixed camera's pixels
_NEAREST, _FARTHEST = 0.01, 20.0  # metres: the median reading of any real camera lies between
_TABLE_BAND, _HEIGHT_OFF, _TABLE_OFF = 0.06, 0.02, 0.008  # looked for within; allowed to all cameras; to one
_FEWEST = 100  # points to judge by
_DISAGREEMENT = 0.1  # the share of one camera's points that another may see through
_RECALIBRATE = "Calibrate it again, and check that it has not been moved."


def checked(camera: Camera) -> Frame:
    """Its newest frame. A wrist camera may be too close to something to read any depth."""
    frame, name = camera.capture(), f"The camera {camera.name!r}"
    rotation = frame.world_from_camera[:3, :3]
    if not (abs(rotation @ rotation.T - np.eye(3)).max() < 1e-3 and np.linalg.det(rotation) > 0):
        raise PerceptionError(f"{name} has a wrong calibration: its pose is not a rotation and a shift. {_RECALIBRATE}")
    if frame.depth is None:
        return frame
    if frame.depth.shape != frame.colour.shape[:2]:
        sizes = f"{frame.depth.shape} and {frame.colour.shape[:2]}"
        raise PerceptionError(
            f"{name} gives depth and colour of different sizes, {sizes}. Align the depth to the colour."
        )
    sample = frame.depth[::7, ::7]
    valid = sample[np.isfinite(sample) & (sample > 0)]
    if valid.size < _LEAST_VALID * sample.size and not camera.on_wrist:
        faults = {"0": sample == 0, "NaN": np.isnan(sample), "infinite": np.isinf(sample), "negative": sample < 0}
        commonest = max(faults, key=lambda fault: faults[fault].sum())
        problem = f"gives invalid depth: {faults[commonest].mean():.0%} of it is {commonest}"
        raise PerceptionError(f"{name} {problem}. Uncover it, and check its range and its depth stream.")
    if valid.size and not _NEAREST < (median := float(np.median(valid))) < _FARTHEST:
        unit = "is in millimetres. Divide it by 1000" if median > 1 else "was divided by 1000 twice. Do so once"
        raise PerceptionError(f"{name} reads a median depth of {median:.4g} m, so its depth {unit}, to give metres.")
    return frame


def check_calibration(look: Look, fixed: list[str], posture: Posture, workspace: Workspace) -> float:
    """Each fixed camera must see the table and the arm where they are, and all must agree on the objects.

    Returns the table's height as they see it.
    """
    planes = {name: _table_heights(look.views[name], workspace) for name in fixed}
    middles = [np.median(plane) for plane in planes.values() if len(plane)]
    level = float(np.median(middles)) if middles else 0.0
    for name, plane in planes.items():
        view, wrong = look.views[name], f"The camera {name!r} has a wrong calibration"
        if not len(plane):
            raise PerceptionError(f"{wrong}, or the table's height is wrong: it sees no table there. {_RECALIBRATE}")
        if (off := np.quantile(abs(plane - level), 0.9)) > _TABLE_OFF:
            raise PerceptionError(
                f"{wrong}: it sees the table tilted or shifted by {1000 * off:.0f} mm. {_RECALIBRATE}"
            )
        if len(through := _seen_through(view, posture.arm[:, :3])) > 2 and through.mean() > 0.5:
            raise PerceptionError(f"{wrong}: it sees nothing where the arm is. {_RECALIBRATE}")
    if abs(level) > _HEIGHT_OFF:
        raise PerceptionError(f"The cameras see the table {1000 * level:+.0f} mm from its given height. Correct that.")
    _check_agreement(look)
    return workspace.table_height + level


def _check_agreement(look: Look) -> None:
    points = {name: look.points[view.numbers[view.numbers >= 0][::5]] for name, view in look.views.items()}
    disputes = {name: dict[str, float]() for name in points}
    for one, other in permutations(points, 2):
        if len(through := _seen_through(look.views[other], points[one])) >= _FEWEST:
            disputes[one][other] = disputes[other][one] = max(disputes[one].get(other, 0), through.mean())
    lonely = {name: min(shares.values()) for name, shares in disputes.items() if shares}
    if culprits := [repr(name) for name, share in lonely.items() if share > _DISAGREEMENT]:
        problem = f"it disagrees with every other camera on {max(lonely.values()):.0%} of the objects' points"
        raise PerceptionError(f"The camera {' or '.join(culprits)} has a wrong calibration: {problem}. {_RECALIBRATE}")


def _table_heights(view: View, workspace: Workspace) -> Array:
    """Above the given height, across the plane that it sees there; none if it sees none."""
    rows, columns = 4 * np.array(np.nonzero(view.depth[::4, ::4]))
    (fx, fy, cx, cy), pose = view.lens, invert(view.camera_from_world)
    rays = np.column_stack([(columns - cx) / fx, (rows - cy) / fy, np.ones(len(rows))])
    points = rays * view.depth[rows, columns, None] @ pose[:3, :3].T + pose[:3, 3]
    inside = ((workspace.low < points) & (points < workspace.high))[:, :2].all(axis=1)
    points = points[inside & (abs(points[:, 2] - workspace.table_height) < _TABLE_BAND)]
    if len(points) < _FEWEST:
        return np.empty(0)
    level, heights = np.column_stack([points[:, :2], np.ones(len(points))]), points[:, 2] - workspace.table_height
    misfit = abs(heights - np.median(heights))
    for _ in range(4):
        flat = misfit <= np.quantile(misfit, 0.7)
        plane = level @ np.linalg.lstsq(level[flat], heights[flat], rcond=None)[0]
        misfit = abs(heights - plane)
    return plane


def _seen_through(view: View, points: Array) -> np.ndarray:
    """For each of the points that the view has a clear line to, whether it shows something further away.

    Next to a hole it cannot tell: rims and outlines give no reading, and what is behind them does.
    """
    local = points @ view.camera_from_world[:3, :3].T + view.camera_from_world[:3, 3]
    local = local[local[:, 2] > _NEAREST]
    pixels = np.rint(local[:, :2] / local[:, 2:] * view.lens[:2] + view.lens[2:]).astype(int)
    inside = ((pixels >= 0) & (pixels < view.depth.shape[::-1])).all(axis=1)
    (columns, rows), depths = pixels[inside].T, local[inside, 2]
    nearest = scipy.ndimage.minimum_filter(view.depth, 3)[rows, columns]
    beyond = nearest - depths
    return beyond[(nearest > 0) & (beyond > -_TABLE_BAND)] > 0.005 + 3 * spread(view.noise, 1.0)
