"""The speed of a step with a 10-keyframe demonstration. Speed does not depend on the weights, so they are random."""

import re
import time
from contextlib import nullcontext
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import init_empty_weights
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from stella.annotation import structure
from stella.building import configure, with_words
from stella.config import Design
from stella.demonstration import MAX_KEYFRAMES
from stella.inference import Stella, best_device, one_thread
from stella.model import StellaVLA
from stella.pictures import mujoco_projection
from stella.plain import PlainCall
from stella.query import Query
from stella.segments import name_segments
from stella.states import from_libero, grips_of

_INSTRUCTION = "put the black bowl in the bottom drawer of the cabinet and close it"
_QWEN3_VL_4B = {
    "text_config": {
        "vocab_size": 151936,
        "hidden_size": 2560,
        "intermediate_size": 9728,
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "rope_parameters": {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20]},
    },
    "vision_config": {
        "hidden_size": 1024,
        "intermediate_size": 4096,
        "out_hidden_size": 2560,
        "depth": 24,
        "num_heads": 16,
        "patch_size": 16,
        "deepstack_visual_indexes": [5, 11, 17],
    },
    "tie_word_embeddings": True,
}
SHAPES = {
    "small": Design(views=["wrist"]),
    "4b": Design(
        numbers="text", views=["scene", "wrist"], image_size=(256, 256), actions="end_effector", qwen=_QWEN3_VL_4B
    ),
}


class StepTimes(NamedTuple):
    """Median seconds."""

    cached: float
    no_demonstration: float
    plain: float


class _ShapesOnly(TorchFunctionMode):
    """Skips the matrix products. A large prefix takes a CPU minutes, and a step's speed depends only on its shape."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is functional.linear:
            return args[0].new_zeros(*args[0].shape[:-1], len(args[1]))
        return args[0] if function is functional.scaled_dot_product_attention else function(*args, **kwargs or {})


def time_steps(shape: str, rounds: int | None = None) -> StepTimes:
    """On the device and in the precision that serving would use.

    On a CPU it is one thread's processor time, which other programs hardly change.
    """
    model, query = _random_model(shape)
    stella, plain, bare = Stella(model), PlainCall(model), query._replace(demonstration=None)
    sides = [lambda: stella.act(query), lambda: stella.act(bare), lambda: plain.act(query)]
    on_gpu = model.cells.is_cuda
    clock, slow = time.perf_counter if on_gpu else time.thread_time, not on_gpu and shape != "small"
    times, rng = np.zeros((rounds or (3 if slow else 300), len(sides))), np.random.default_rng(0)
    with one_thread():
        with _ShapesOnly() if slow else nullcontext():
            for step in sides * (4 if on_gpu else 1):  # to fill the caches, and compile
                step()
        for row in times:
            for side in rng.permutation(len(sides)):  # each leaves the CPU's caches to the next, so none always follows
                started = clock()
                sides[side]()
                row[side] = clock() - started
    return StepTimes(*np.median(times, axis=0).tolist())


def _random_model(shape: str) -> tuple[StellaVLA, Query]:
    query = _random_query(SHAPES[shape])
    assert query.demonstration
    config, tokenizer = with_words(configure(SHAPES[shape]), [_INSTRUCTION, query.demonstration.plan])
    if shape == "small":
        return StellaVLA(config, tokenizer), query
    with init_empty_weights():
        sizes = {name: each.shape for name, each in StellaVLA(config, tokenizer).named_parameters()}
    device, dtype = best_device()

    @cache
    def first_layers(name: str) -> torch.Tensor:
        return torch.empty(sizes[name], dtype=dtype).normal_(std=0.02)

    def weight(name: str) -> torch.Tensor:
        """Decoder layers share one layer's memory, which is larger than a CPU's caches. A GPU gets a copy for each."""
        return first_layers(re.sub(r"\.layers\.\d+", ".layers.0", name))

    return StellaVLA.with_weights(config, tokenizer, weight, dtype).to(device), query


def _random_query(design: Design) -> Query:
    rng = np.random.default_rng(0)
    rows = rng.uniform(-0.2, 0.2, (MAX_KEYFRAMES + 1, 8))
    rows[:, 3], rows[:, 6:] = 3, rng.choice([0.005, 0.04], (len(rows), 1)) * [1, -1]
    states = from_libero(rows)
    images = list(rng.integers(256, size=(MAX_KEYFRAMES + len(design.views), *design.image_size, 3), dtype=np.uint8))
    cameras = np.tile(mujoco_projection(np.array([0, 0, 1]), np.eye(3), 45), (len(states), 1, 1))
    segments = name_segments(states, grips_of(states), range(MAX_KEYFRAMES))
    demonstration = structure(_INSTRUCTION, states, grips_of(states), cameras, segments, images[:MAX_KEYFRAMES])
    return Query(images[MAX_KEYFRAMES:], states[-1], _INSTRUCTION, demonstration)
