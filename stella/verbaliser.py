"""Movement as text. The one verbaliser, for a demonstration's segments and for action chunks alike."""

import re
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from stella.states import CLOSED, POSITION, ROTATION_VECTOR

WORDS = "move turn stay close open gripper x y z mm deg 0 1 2 3 4 5 6 7 8 9 + - , ( )"
_GRID = 1000  # a path's coordinates are thousandths of the picture's width and height
_PATH_POINTS = 4


class Movement(NamedTuple):
    move: str  # "move x+12 z-40 mm, turn z+10 deg, close gripper"
    path: str  # "(500,620) (512,655)"; only the points that a camera saw


def verbalise(states: np.ndarray, grips: np.ndarray, cameras: np.ndarray | None, start: int, end: int) -> Movement:
    """What was measured from step `start` to step `end`, along the states' axes and on the picture of `start`."""
    first, last = Rotation.from_rotvec(states[[start, end], ROTATION_VECTOR])
    phrases = [
        _phrase("move", 1000 * (states[end, POSITION] - states[start, POSITION]), "mm"),
        _phrase("turn", (last * first.inv()).as_rotvec(degrees=True), "deg"),
    ]
    commands = grips[max(start - 1, 0) : end]
    changes = commands[1:][commands[1:] != commands[:-1]]
    phrases += ["close gripper" if grip == CLOSED else "open gripper" for grip in changes]
    path = "" if cameras is None else _path(states[start : end + 1, POSITION], cameras[start])
    return Movement(", ".join(filter(None, phrases)) or "stay", path)


def path_points(path: str) -> np.ndarray:
    """A path's text as (n, 2) shares of the picture's width and height."""
    return np.array(re.findall(r"\((\d+),(\d+)\)", path), float).reshape(-1, 2) / _GRID


def _phrase(verb: str, amounts: np.ndarray, unit: str) -> str:
    parts = [f"{axis}{amount:+}" for axis, amount in zip("xyz", map(round, amounts.tolist()), strict=True) if amount]
    return " ".join([verb, *parts, unit]) if parts else ""


def _path(positions: np.ndarray, camera: np.ndarray) -> str:
    chosen = positions[np.linspace(0, len(positions) - 1, _PATH_POINTS).round().astype(int)]
    seen = chosen @ camera[:, :3].T + camera[:, 3]
    ahead = seen[seen[:, 2] > 1e-3]
    points = (_GRID * ahead[:, :2] / ahead[:, 2:]).round().astype(int)
    return " ".join(f"({u},{v})" for u, v in points if 0 <= u < _GRID and 0 <= v < _GRID)
