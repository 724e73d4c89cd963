"""Sentence embeddings of instructions. The model is loaded on first use.

It is a six-layer BERT, run in NumPy: importing transformers would take ten times as long as all the rest of a query.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from safetensors import safe_open

from stella.errors import reading

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_LAYERS, _HEADS, _MAX_TOKENS, _BATCH = 6, 12, 512, 64


def embed(sentences: Sequence[str]) -> np.ndarray:
    """(n, 384) unit vectors: the mean of each sentence's token states."""
    bert, by_length = _bert(), defaultdict(list)
    for sentence in sentences:
        ids = bert.tokenizer.encode(sentence).ids
        by_length[len(ids)].append((sentence, ids))
    means: dict[str, np.ndarray] = {}
    for alike in by_length.values():  # so that none needs padding
        for first in range(0, len(alike), _BATCH):
            texts, tokens = zip(*alike[first : first + _BATCH], strict=True)
            means.update(zip(texts, bert.states(tokens).mean(axis=1), strict=True))
    vectors = np.array([means[sentence] for sentence in sentences])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def downloaded(name: str = "model.safetensors") -> str | None:
    """Where one of the model's files is, if it is on this machine."""
    from huggingface_hub import try_to_load_from_cache

    return path if isinstance(path := try_to_load_from_cache(MODEL, name), str) else None


class _Bert:
    def __init__(self, tokenizer: str, weights: str) -> None:
        from tokenizers import Tokenizer

        self.tokenizer, file = Tokenizer.from_file(tokenizer), safe_open(weights, "numpy")
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_MAX_TOKENS)
        self._words: Any = file.get_slice("embeddings.word_embeddings.weight")  # half of the file, and little is used
        self._weight = cache(file.get_tensor)

    def states(self, tokens: Sequence[Sequence[int]]) -> np.ndarray:
        """(sentences, tokens, 384), for sentences of one length."""
        hidden = np.array([[self._words[token] for token in sentence] for sentence in tokens])
        hidden += self._weight("embeddings.position_embeddings.weight")[: hidden.shape[1]]
        hidden = self._norm("embeddings", hidden + self._weight("embeddings.token_type_embeddings.weight")[0])
        for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
            hidden = self._add(f"{layer}.attention.output", hidden, self._attend(f"{layer}.attention.self", hidden))
            hidden = self._add(f"{layer}.output", hidden, _gelu(self._linear(f"{layer}.intermediate.dense", hidden)))
        return hidden

    def _attend(self, name: str, hidden: np.ndarray) -> np.ndarray:
        query, key, value = (
            self._linear(f"{name}.{part}", hidden).reshape(*hidden.shape[:2], _HEADS, -1).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return (odds / odds.sum(axis=-1, keepdims=True) @ value).swapaxes(1, 2).reshape(hidden.shape)

    def _add(self, name: str, hidden: np.ndarray, inner: np.ndarray) -> np.ndarray:
        return self._norm(name, hidden + self._linear(f"{name}.dense", inner))

    def _linear(self, name: str, inputs: np.ndarray) -> np.ndarray:
        rows = inputs.reshape(-1, inputs.shape[-1]) @ self._weight(f"{name}.weight").T + self._weight(f"{name}.bias")
        return rows.reshape(*inputs.shape[:2], -1)

    def _norm(self, name: str, hidden: np.ndarray) -> np.ndarray:
        standard = (hidden - hidden.mean(axis=-1, keepdims=True)) / hidden.std(axis=-1, keepdims=True)
        return standard * self._weight(f"{name}.LayerNorm.weight") + self._weight(f"{name}.LayerNorm.bias")


def _gelu(values: np.ndarray) -> np.ndarray:
    """The usual approximation, which needs no SciPy."""
    return values / 2 * (1 + np.tanh(0.7978846 * values * (1 + 0.044715 * values * values)))


@cache
def _bert() -> _Bert:
    from huggingface_hub import hf_hub_download

    remedy = "It is needed for an instruction that is not in the pool. Download it, or use the pool's words."
    with reading(MODEL, remedy):
        names = "tokenizer.json", "model.safetensors"
        return _Bert(*(downloaded(name) or hf_hub_download(MODEL, name) for name in names))
