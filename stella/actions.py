"""Between a robot's actions and the numbers that the head regresses."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from stella.config import ModelConfig, Statistics
from stella.demonstration import Take
from stella.encoding import headings
from stella.states import CLOSED, JOINTS, OPEN, rotations

Normalisation = Literal["none", "min_max", "quantiles"]
_NARROW = 1e-3  # a dimension whose range is below this is centred, but not stretched


def targets(
    take: Take, steps: np.ndarray, config: ModelConfig, skip_waits: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The chunk that starts at each step, and whether each of its actions is known: before a disturbance or the end."""
    assert take.actions is not None
    timeline = take.busy_steps if skip_waits else np.arange(len(take.actions))
    places = np.searchsorted(timeline, steps)[:, None] + np.arange(config.chunk)
    known, ahead = places < len(timeline), timeline[places.clip(max=len(timeline) - 1)]
    if take.expert is not None:
        known &= np.logical_and.accumulate(take.expert[ahead], axis=1)
    chunks = take.actions[ahead]
    if config.actions == "heading":
        chunks = _turn(chunks, headings(rotations(take.states[steps])))
    elif config.actions == "joint":
        chunks[..., :-1] -= take.states[0, JOINTS]
    if statistics := config.statistics:
        chunks = ((chunks - statistics.centre) / statistics.scale).clip(-1, 1)
    return chunks.astype(np.float32), known


def to_actions(outputs: np.ndarray, states: np.ndarray, config: ModelConfig) -> np.ndarray:
    """The head's (n, chunk, size) outputs for n states. Joint deltas stay relative to the episode's start."""
    chunks = unnormalise(outputs, config.statistics, config.binary_gripper)
    return _turn(chunks, headings(rotations(states)).swapaxes(1, 2)) if config.actions == "heading" else chunks


def unnormalise(outputs: np.ndarray, statistics: Statistics | None, binary_gripper: bool) -> np.ndarray:
    chunks = (statistics.centre + outputs.clip(-1, 1) * statistics.scale if statistics else outputs).astype(np.float32)
    if binary_gripper:
        chunks[..., -1] = np.where(chunks[..., -1] > 0, CLOSED, OPEN)
    return chunks


def measure(takes: Sequence[Take], config: ModelConfig, normalisation: Normalisation) -> Statistics | None:
    """Statistics of the targets as the head will see them, that is, after the change of frame."""
    if normalisation == "none":
        return None
    first = config.model_copy(update={"statistics": None, "chunk": 1})
    pairs = (targets(take, np.arange(len(take.states)), first) for take in takes)
    values = np.concatenate([chunks[known] for chunks, known in pairs])
    whole = np.percentile(values, [0, 100], axis=0)
    ends = np.percentile(values, [1, 99], axis=0) if normalisation == "quantiles" else whole
    low, high = np.where(ends[1] - ends[0] < _NARROW, whole, ends)  # a dimension that is seldom used keeps its range
    scale = np.where(high - low < _NARROW, 1, (high - low) / 2)
    return Statistics(centre=((low + high) / 2).tolist(), scale=scale.tolist())


def _turn(chunks: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Chunks (n, steps, 7) expressed along `axes` (n, 3, 3). The transposed axes turn them back."""
    motion = chunks[..., :6].reshape(len(chunks), -1, 3) @ axes
    return np.concatenate([motion.reshape(len(chunks), -1, 6), chunks[..., 6:]], axis=-1)
