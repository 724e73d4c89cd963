"""Many prompts as one run of tokens, with no padding. Only attention needs to know where each begins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stella.prompt import Kind, Piece


class Memory(NamedTuple):
    """The keys and values of the tokens so far, with room after them for those to come."""

    buffer: Tensor  # (layers, 2, heads, capacity, head size)
    length: int
    span: int  # the next position


class Group(NamedTuple):
    """A prefix, either to compute or remembered, and samples that attend to it but not to each other."""

    prefix: Piece | None
    samples: Sequence[Piece]
    memory: Memory | None = None


class Row(NamedTuple):
    """A group's part in attention."""

    mask: Tensor  # (its tokens, remembered tokens + its tokens)
    read_mask: Tensor  # the same for just the tokens that are read
    buffer: Tensor | None


class Batch(NamedTuple):
    ids: Tensor  # (n,)
    positions: Tensor  # (3, n)
    images: Tensor  # (pictures, height, width, 3)
    keyframes: Tensor  # features, one row for each KEYFRAME token
    states: Tensor  # and for each STATE token
    slots: Tensor  # where the PICTURE, KEYFRAME, STATE and ACTION tokens are, in that order
    reads: Tensor  # where the ACTION and PREDICTS tokens are
    action_reads: Tensor  # which of `reads` are which
    word_reads: Tensor
    rows: list[Row]


def pack(groups: Sequence[Group], image_size: tuple[int, int]) -> Batch:
    pieces, starts, rows, states = [], [], [], []
    keyframes: list[np.ndarray] = []
    for prefix, samples, memory in groups:
        start, shared = memory.span if memory else 0, [prefix] if prefix else []
        pieces += [*shared, *samples]
        starts += [start] * len(shared) + [start + (prefix.span if prefix else 0)] * len(samples)
        keyframes += prefix.features if prefix else []
        states += [row for sample in samples for row in sample.features]
        rows.append(_row(shared, samples, memory))
    kinds = np.concatenate([piece.kinds for piece in pieces])
    reads = np.flatnonzero(kinds >= Kind.ACTION)
    arrays = (
        np.concatenate([piece.ids for piece in pieces]),
        np.hstack([piece.positions + start for piece, start in zip(pieces, starts, strict=True)]),
        np.array([image for piece in pieces for image in piece.images], np.uint8).reshape(-1, *image_size, 3),
        np.array(keyframes, np.float32),
        np.array(states, np.float32),
        np.concatenate([np.flatnonzero(kinds == kind) for kind in range(Kind.PICTURE, Kind.PREDICTS)]),
        reads,
        np.flatnonzero(kinds[reads] == Kind.ACTION),
        np.flatnonzero(kinds[reads] == Kind.PREDICTS),
    )
    return Batch._make([*map(torch.from_numpy, arrays), rows])


def _row(shared: Sequence[Piece], samples: Sequence[Piece], memory: Memory | None) -> Row:
    kinds = np.concatenate([piece.kinds for piece in (*shared, *samples)])
    remembered = memory.length if memory else 0
    visible = np.tri(len(kinds), remembered + len(kinds), remembered, bool)
    first = start = sum(len(piece.ids) for piece in shared)
    for sample in samples[:-1]:
        start += len(sample.ids)
        visible[start:, remembered + first : remembered + start] = False
    read = visible[kinds >= Kind.ACTION]
    return Row(torch.from_numpy(visible), torch.from_numpy(read), memory.buffer if memory else None)
