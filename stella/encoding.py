"""States as continuous features, each of about unit size."""

import numpy as np
from scipy.spatial.transform import Rotation

from stella.demonstration import Demonstration
from stella.states import COMMANDED_OPENING, JOINTS, OPENING, POSITION, VELOCITY, rotations

STATE_FEATURES, OFFSET_FEATURES = 18, 21


def headings(turns: np.ndarray) -> np.ndarray:
    """(n, 3, 3): for each gripper's rotation, the axes of the frame that has z up and the yaw of the closing axis."""
    closing = turns[:, :2, 0]
    cos, sin = (closing / np.maximum(np.linalg.norm(closing, axis=1, keepdims=True), 1e-6)).T
    axes = np.zeros((len(turns), 3, 3), np.float32)
    axes[:, 0, 0], axes[:, 0, 1], axes[:, 1, 0], axes[:, 1, 1], axes[:, 2, 2] = cos, -sin, sin, cos, 1
    return axes


def keyframe_features(demonstration: Demonstration) -> np.ndarray:
    states = demonstration.states
    turns = rotations(states)
    return np.column_stack([_features(states, turns, headings(turns)), demonstration.grips]).astype(np.float32)


def live_features(states: np.ndarray, demonstration: Demonstration | None, slots: int, joints: int) -> np.ndarray:
    """Each state, and its offset to each keyframe at coarse and fine scales: (n, 18 + 21 `slots` + `joints`).

    The offsets are a relative position code. They spare a small model from learning to subtract to the millimetre.
    """
    turns = rotations(states)
    axes, offsets = headings(turns), np.zeros((len(states), slots, OFFSET_FEATURES))
    if demonstration:
        keyframes = demonstration.states
        shift = (keyframes[:, POSITION] - states[:, None, POSITION]) @ axes
        relative = (demonstration.rotations @ turns[:, None].swapaxes(-1, -2)).reshape(-1, 3, 3)
        twist = Rotation.from_matrix(relative, assume_valid=True).as_rotvec().reshape(shift.shape) @ axes
        sizes = [np.linalg.norm(part, axis=-1) for part in (shift, shift[..., :2], 0.1 * twist)]
        widening = keyframes[:, OPENING] - states[:, None, OPENING]
        used = offsets[:, : len(keyframes)]
        used[..., :9] = np.concatenate([np.tanh(shift / 0.008), np.tanh(shift / 0.035), shift / 0.15], axis=-1)
        used[..., 9:15] = np.concatenate([np.tanh(twist / 0.1), twist / 0.7], axis=-1)
        used[..., 15:19] = np.tanh(np.stack([*sizes, widening], axis=-1) / 0.015)
        used[..., 19], used[..., 20] = demonstration.grips, 1
    parts = [_features(states, turns, axes), offsets.reshape(len(states), -1), states[:, JOINTS][:, :joints]]
    return np.hstack(parts, dtype=np.float32)


def _features(states: np.ndarray, turns: np.ndarray, axes: np.ndarray) -> np.ndarray:
    velocity = states[:, VELOCITY].reshape(-1, 2, 3) @ axes
    opening, commanded = states[:, OPENING], states[:, COMMANDED_OPENING]
    fingers = [opening / 0.04 - 1, commanded / 0.04 - 1, np.tanh((opening - commanded) / 0.015)]
    return np.column_stack(
        [states[:, POSITION] / 0.15, turns[:, 1], turns[:, 2], velocity[:, 0] / 0.15, velocity[:, 1], *fingers]
    )
