"""How numbers enter and leave the model: one continuous token per state, and actions in the gripper's heading."""

import numpy as np
from scipy.spatial.transform import Rotation

from stella.demonstration import COMMANDED_OPENING, OPENING, POSITION, ROTATION, VELOCITY, Demonstration

STATE_FEATURES, OFFSET_FEATURES = 18, 21


def headings(states: np.ndarray) -> np.ndarray:
    """(n, 3, 3): the axes of each gripper's level frame, which has z up and the yaw of the closing axis."""
    closing = states[:, ROTATION][:, [0, 3]]
    cos, sin = (closing / np.maximum(np.linalg.norm(closing, axis=1, keepdims=True), 1e-6)).T
    axes = np.zeros((len(states), 3, 3), np.float32)
    axes[:, 0, 0], axes[:, 0, 1], axes[:, 1, 0], axes[:, 1, 1], axes[:, 2, 2] = cos, -sin, sin, cos, 1
    return axes


def turn_actions(chunks: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Chunks (n, steps, 7) expressed along `axes` (n, 3, 3). The transposed axes turn them back."""
    motion = chunks[..., :6].reshape(len(chunks), -1, 3) @ axes
    return np.concatenate([motion.reshape(len(chunks), -1, 6), chunks[..., 6:]], axis=-1)


def state_features(states: np.ndarray) -> np.ndarray:
    """(n, 18), each of about unit size."""
    velocity = states[:, VELOCITY].reshape(-1, 2, 3) @ headings(states)
    opening, commanded = states[:, OPENING], states[:, COMMANDED_OPENING]
    fingers = [opening / 0.04 - 1, commanded / 0.04 - 1, np.tanh((opening - commanded) / 0.015)]
    return np.column_stack(
        [states[:, POSITION] / 0.15, states[:, ROTATION][:, 3:], velocity[:, 0] / 0.15, velocity[:, 1], *fingers]
    )


def keyframe_features(demonstration: Demonstration) -> np.ndarray:
    return np.column_stack([state_features(demonstration.states), demonstration.grips]).astype(np.float32)


def live_features(states: np.ndarray, demonstration: Demonstration, slots: int) -> np.ndarray:
    """Each state, and its offset to each keyframe at coarse and fine scales: (n, 18 + 21 `slots`).

    The offsets are a relative position code. They spare a small model from learning to subtract to the millimetre.
    """
    keyframes, axes = demonstration.states, headings(states)
    shift = (keyframes[:, POSITION] - states[:, None, POSITION]) @ axes
    relative = keyframes[:, ROTATION].reshape(-1, 3, 3) @ states[:, ROTATION].reshape(-1, 1, 3, 3).swapaxes(-1, -2)
    twist = Rotation.from_matrix(relative.reshape(-1, 3, 3), assume_valid=True).as_rotvec().reshape(shift.shape) @ axes
    sizes = [np.linalg.norm(part, axis=-1) for part in (shift, shift[..., :2], 0.1 * twist)]
    widening = keyframes[:, OPENING] - states[:, None, OPENING]
    offsets = np.zeros((len(states), slots, OFFSET_FEATURES))
    used = offsets[:, : len(keyframes)]
    used[..., :9] = np.concatenate([np.tanh(shift / 0.008), np.tanh(shift / 0.035), shift / 0.15], axis=-1)
    used[..., 9:15] = np.concatenate([np.tanh(twist / 0.1), twist / 0.7], axis=-1)
    used[..., 15:19] = np.tanh(np.stack([*sizes, widening], axis=-1) / 0.015)
    used[..., 19], used[..., 20] = demonstration.grips, 1
    return np.column_stack([state_features(states), offsets.reshape(len(states), -1)]).astype(np.float32)
