"""Acting with a trained model: one forward pass per chunk, no decoding, and each prefix computed once."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import send_to_device
from cachetools import LRUCache
from torch import Tensor

from stella.actions import to_actions
from stella.aligner import ALIGNER_FILE, Aligner, can_align
from stella.config import MODEL_FILE
from stella.errors import StellaError
from stella.model import StellaVLA
from stella.packing import Group, Memory, pack
from stella.probe import check_probe
from stella.prompt import Piece
from stella.query import Query
from stella.states import poses
from stella.tokens import END

_TEXT_ROOM = 640  # tokens that may follow a prefix, besides the live pictures
_MAX_RATIONALE = 160  # tokens
_MIN_CACHE_BYTES = 128 << 20
_SMALL_BYTES = 100 << 20  # of weights


def best_device() -> tuple[str, torch.dtype]:
    return ("cuda", torch.bfloat16) if torch.cuda.is_available() else ("cpu", torch.float32)


@contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Stella:
    """Safe to share between threads. By default the prefix cache may grow as large as the weights."""

    def __init__(self, model: StellaVLA, cache_bytes: int | None = None, aligner: Aligner | None = None) -> None:
        if model.config.needs_tuning:
            raise StellaError("These weights came without their template. Import them with --template, or fine-tune.")
        self.model, self.config, self._prompter = model.eval(), model.config, model.prompter
        self.aligner = aligner
        self._device, weights = model.cells.device, sum(each.nbytes for each in model.parameters())
        self.cache: LRUCache[Any, Memory] = LRUCache(
            max(weights, _MIN_CACHE_BYTES) if cache_bytes is None else cache_bytes, lambda memory: memory.buffer.nbytes
        )
        self._small, self._lock = weights < _SMALL_BYTES, threading.Lock()
        # On a GPU a lone observation waits on kernel launches, which CUDA graphs remove.
        self.lone_step: Any = model
        if self._device.type == "cuda":
            self.lone_step = torch.compile(model, mode="reduce-overhead", dynamic=True)

    @classmethod
    def load(cls, folder: Path) -> "Stella":
        """A large model goes to the GPU, in bf16, if there is one. A small one is quicker on the CPU."""
        small = not (folder / MODEL_FILE).exists() or (folder / MODEL_FILE).stat().st_size < _SMALL_BYTES
        device, dtype = ("cpu", torch.float32) if small else best_device()
        aligner = Aligner.load(folder) if (folder / ALIGNER_FILE).exists() else None
        stella = cls(StellaVLA.load(folder, dtype).to(device), aligner=aligner)
        with stella._running():
            check_probe(stella.model, folder)
        return stella

    def locate(self, query: Query) -> np.ndarray:
        """From near the approach pose: where the wrist view puts the demonstration's frame, in that of the state.

        It is the identity unless there is an aligner, and a whole demonstration that it can use.
        """
        query.check(self.config)
        shown = query.demonstration
        if not (self.aligner and shown and can_align(shown)) or (query.shown or self.config.shown) != "all":
            return np.eye(4)
        with self._running():
            return self.aligner.locate(
                query.images[self.config.views.index("wrist")], poses(query.state[None])[0], shown
            )

    def act(self, query: Query) -> np.ndarray:
        """A chunk of actions (chunk, action size), in the axes of the frame that the state is in."""
        return self.act_batch([query])[0]

    def act_batch(self, queries: Sequence[Query], cached: bool = True) -> np.ndarray:
        """The queries need not share a demonstration."""
        with self._running():
            lives = [self._live(query).for_actions() for query in queries]
            groups = [
                Group(None, [live], self._remember(query)) if cached else Group(self._prefix(query), [live])
                for query, live in zip(queries, lives, strict=True)
            ]
            outputs, _ = self._run(groups, self.lone_step if cached and len(queries) == 1 else self.model)
            return to_actions(outputs.cpu().numpy(), np.array([query.state for query in queries]), self.config)

    def explain(self, query: Query) -> str:
        """The rationale, decoded greedily. It is slow, and plays no part in acting."""
        words: list[int] = []
        with self._running():
            piece, memory = self._live(query).then([]), self._remember(query)
            while len(words) < _MAX_RATIONALE:
                _, logits = self._run([Group(None, [piece], memory)], self.model)
                word = int(logits[0].argmax())
                if word == self._prompter.ids[END]:
                    break
                words.append(word)
                memory = Memory(memory.buffer, memory.length + len(piece.ids), memory.span + piece.span)
                piece = Piece(np.array([word]), np.zeros(1, int), np.zeros((3, 1), int), 1).then([])
        return self._prompter.tokenizer.decode(words)

    def _live(self, query: Query) -> Piece:
        query.check(self.config)
        prompter, demonstration = self._prompter, query.demonstration
        if demonstration:
            prompter.check(demonstration)
        text = prompter.template.live(query.state, query.instruction, demonstration is not None, True)
        features = prompter.features(query.state[None], demonstration, query.shown or self.config.shown)
        return prompter.live(text, query.images, features[0])

    def _prefix(self, query: Query) -> Piece:
        return self._prompter.prefix(query.demonstration, query.instruction, query.shown or self.config.shown)

    def _remember(self, query: Query) -> Memory:
        key = query.demonstration and query.demonstration.key, query.instruction, query.shown
        if key in self.cache:
            return self.cache[key]
        prefix, backbone = self._prefix(query), self.model.backbone
        text, (rows, columns) = backbone.config.text_config, self.config.token_grid
        capacity = len(prefix.ids) + len(self.config.views) * rows * columns + _TEXT_ROOM
        shape = text.num_hidden_layers, 2, text.num_key_value_heads, capacity, text.head_dim
        buffer = backbone.lm_head.weight.new_empty(shape)
        if buffer.is_cuda:
            torch._dynamo.mark_static_address(buffer)  # so that a CUDA graph uses it in place
        self._run([Group(prefix, [], Memory(buffer, 0, 0))], self.model)
        memory = Memory(buffer, len(prefix.ids), prefix.span)
        if buffer.nbytes <= self.cache.maxsize:
            self.cache[key] = memory
        return memory

    def _run(self, groups: Sequence[Group], step: Any) -> tuple[Tensor, Tensor]:
        batch = pack(groups, self.config.image_size)
        if any(row.buffer is not None and row.mask.shape[1] > row.buffer.shape[3] for row in batch.rows):
            raise StellaError(f"The text after the prefix is over {_TEXT_ROOM} tokens. Shorten the instruction.")
        return step(batch if self._device.type == "cpu" else send_to_device(batch, self._device))

    @contextmanager
    def _running(self) -> Iterator[None]:
        """For a small model more threads only wait for each other, and the result would depend on their number."""
        with self._lock, torch.inference_mode(), one_thread() if self._small else nullcontext():
            yield
