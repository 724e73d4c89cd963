"""Training batches: groups of samples, each group from the takes of one lesson and sharing its demonstration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from stella.demonstration import Demonstration, Lesson, Take
from stella.encoding import headings, live_features, turn_actions
from stella.model import ModelConfig


class Batch(NamedTuple):
    demonstrations: list[Demonstration]
    images: torch.Tensor  # (groups, samples, size, size, 3)
    features: torch.Tensor  # (groups, samples, n)
    chunks: torch.Tensor  # (groups, samples, chunk, 7)
    known: torch.Tensor  # (groups, samples, chunk): false from the first disturbance, or the take's end, on


class Dataset:
    """No take is ever its own demonstration."""

    def __init__(self, lessons: Sequence[Lesson], config: ModelConfig) -> None:
        self._groups = []
        for lesson in lessons:
            if lesson.takes:
                samples = [_samples(take, lesson.demonstration, config) for take in lesson.takes]
                images = [
                    image for take in lesson.takes for image, good in zip(take.images, take.expert, strict=True) if good
                ]
                self._groups.append((lesson.demonstration, images, *map(np.concatenate, zip(*samples, strict=True))))

    def batch(self, groups: int, samples: int, rng: np.random.Generator) -> Batch:
        demonstrations, rows = [], []
        for index in rng.integers(len(self._groups), size=groups):
            demonstration, images, *arrays = self._groups[index]
            chosen = rng.choice(len(images), samples, replace=len(images) < samples)
            demonstrations.append(demonstration)
            rows.append([np.stack([images[each] for each in chosen]), *(array[chosen] for array in arrays)])
        return Batch(demonstrations, *(torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)))


def _samples(take: Take, demonstration: Demonstration, config: ModelConfig) -> tuple[np.ndarray, ...]:
    """The features, chunks and known flags of each step that the expert took."""
    padding = (0, config.chunk - 1)
    chunks = sliding_window_view(np.pad(take.actions, (padding, (0, 0))), config.chunk, axis=0).swapaxes(1, 2)
    known = np.logical_and.accumulate(sliding_window_view(np.pad(take.expert, padding), config.chunk), axis=1)
    features = live_features(take.states, demonstration, config.keyframes)
    return tuple(array[take.expert] for array in (features, turn_actions(chunks, headings(take.states)), known))
