"""A gripper's state is a row of numbers, in metres, radians and seconds, in any one frame with z up."""

import numpy as np
from scipy.spatial.transform import Rotation

from stella.errors import StellaError

POSITION, ROTATION_VECTOR, VELOCITY, OPENING, COMMANDED_OPENING = slice(0, 3), slice(3, 6), slice(6, 12), 12, 13
STATE_SIZE = 14
JOINTS = slice(STATE_SIZE, None)  # the arm's angles follow, where they are known
OPEN, CLOSED = -1.0, 1.0
_WAITING = 0.001  # metres in a step
_FINGER_TRAVEL = 0.008  # less than this is noise, not a grasp or a release


def pack_state(pose: np.ndarray, velocity: np.ndarray, opening: float, commanded_opening: float) -> np.ndarray:
    turn = Rotation.from_matrix(pose[:3, :3], assume_valid=True).as_rotvec()
    return np.concatenate([pose[:3, 3], turn, velocity, [opening, commanded_opening]], dtype=np.float32)


def rotations(states: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(states[:, ROTATION_VECTOR].astype(float)).as_matrix()


def poses(states: np.ndarray) -> np.ndarray:
    """(n, 4, 4)"""
    matrices = np.tile(np.eye(4), (len(states), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = rotations(states), states[:, POSITION]
    return matrices


def from_libero(rows: np.ndarray, joints: np.ndarray | None = None) -> np.ndarray:
    """States from rows of 8: a position, a rotation vector, and two finger joints of opposite sign."""
    layout = "Give 8 numbers: a position in metres, a rotation vector, and two finger joints of opposite sign."
    if rows.ndim != 2 or rows.shape[1] != 8 or not np.isfinite(rows).all():
        raise StellaError(f"A state has shape {rows.shape[1:]}, or is not finite. {layout}")
    opening = rows[:, 6:7] - rows[:, 7:8]
    if (abs(rows[:, POSITION]) > 10).any() or (opening < -0.01).any() or (opening > 0.25).any():
        raise StellaError(f"A state is not a gripper's pose and opening, or is in other units. {layout}")
    arm = [] if joints is None else [joints]
    return np.hstack([rows[:, :6], np.zeros((len(rows), 6)), opening, opening, *arm], dtype=np.float32)


def to_libero(states: np.ndarray) -> np.ndarray:
    return np.column_stack([states[:, :6], states[:, OPENING] / 2, -states[:, OPENING] / 2])


def busy_steps(states: np.ndarray) -> np.ndarray:
    """The steps that move the gripper or its fingers, and the rest after the last of those."""
    turns = Rotation.from_rotvec(states[:, ROTATION_VECTOR].astype(float))
    changes = np.diff(states, axis=0)
    travel = np.linalg.norm(changes[:, POSITION], axis=1) + 0.06 * (turns[1:] * turns[:-1].inv()).magnitude()
    busy = np.flatnonzero(travel + abs(changes[:, [OPENING, COMMANDED_OPENING]]).sum(axis=1) > _WAITING)
    return np.concatenate([busy, np.arange(busy.max(initial=-1) + 1, len(states))])


def grips_of(states: np.ndarray) -> np.ndarray:
    """OPEN or CLOSED for each step. A change counts from the step at which the fingers set off."""
    openings = states[:, COMMANDED_OPENING].tolist()
    grips = np.full(len(openings), CLOSED if openings[0] < 0.02 else OPEN, np.float32)
    extreme, since = openings[0], 0  # the widest so far while open, or the narrowest while closed
    for step, opening in enumerate(openings):
        travel = (opening - extreme) * grips[-1]
        if travel > _FINGER_TRAVEL:
            grips[since:], extreme, since = -grips[-1], opening, step
        elif travel < _FINGER_TRAVEL / 8:
            extreme, since = opening if travel < 0 else extreme, step
    return grips
