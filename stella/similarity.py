"""Sentence embeddings of instructions. The model is loaded on first use."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from stella.errors import reading

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 128


def embed(sentences: Sequence[str]) -> np.ndarray:
    """(n, 384) unit vectors: the mean of each sentence's token states."""
    import torch

    tokenizer, model = _encoder()
    sums = []
    for first in range(0, len(sentences), _BATCH):
        tokens = tokenizer(list(sentences[first : first + _BATCH]), padding=True, truncation=True, return_tensors="pt")
        with torch.no_grad():
            sums.append((model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(dim=1))
    return torch.nn.functional.normalize(torch.cat(sums)).numpy()


@cache
def _encoder() -> tuple[Any, Any]:
    import transformers

    transformers.logging.disable_progress_bar()
    with reading(
        MODEL, "It is needed for an instruction that is not in the pool. Download it, or use the pool's words."
    ):
        return transformers.AutoTokenizer.from_pretrained(MODEL), transformers.AutoModel.from_pretrained(MODEL)
