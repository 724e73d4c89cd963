"""Prompts as tokens, with the pictures and numbers that fill their slots.

prefix   the demonstration and the instruction: fixed for an episode
live     the pictures, the state, one placeholder per action; in training, the rationale after them
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from stella.config import ModelConfig
from stella.demonstration import Demonstration, Shown
from stella.encoding import keyframe_features, live_features
from stella.errors import StellaError
from stella.pictures import resize
from stella.template import REMEDY, Template
from stella.tokens import END, GAP, NUMBERS, PICTURE, PLACEHOLDER


class Kind(IntEnum):
    """What a token is. The model's output is read at the last two."""

    TEXT, PICTURE, KEYFRAME, STATE, ACTION, PREDICTS = range(6)


class Piece(NamedTuple):
    """A stretch of n tokens."""

    ids: np.ndarray
    kinds: np.ndarray
    positions: np.ndarray  # (3, n): M-RoPE's time, row and column, counted from the piece's start
    span: int  # the position that follows it
    images: Sequence[np.ndarray] = ()
    features: Sequence[np.ndarray] = ()  # for its KEYFRAME tokens, or its STATE token

    def first(self, count: int) -> "Piece":
        return self._replace(ids=self.ids[:count], kinds=self.kinds[:count], positions=self.positions[:, :count])

    def then(self, words: Sequence[int]) -> "Piece":
        """With `words` after it, each of which is predicted by the token before; so is the word after the last."""
        kinds = np.concatenate([self.kinds[:-1], np.full(len(words) + 1, Kind.PREDICTS)])
        positions = np.hstack([self.positions, np.tile(self.span + np.arange(len(words)), (3, 1))])
        ids = np.concatenate([self.ids, np.array(words, int)])
        return self._replace(ids=ids, kinds=kinds, positions=positions, span=self.span + len(words))

    def for_actions(self) -> "Piece":
        """Nothing after the last placeholder can change an action."""
        return self.first(np.flatnonzero(self.kinds == Kind.ACTION)[-1] + 1)


class Prompter:
    def __init__(self, config: ModelConfig, tokenizer: Tokenizer) -> None:
        self.config, self.tokenizer, self.template = config, tokenizer, Template(config, tokenizer)
        self._continuous = config.numbers == "continuous"
        needed = (PICTURE, END, PLACEHOLDER, *((NUMBERS, GAP) if self._continuous else ()))
        self.ids = dict.fromkeys((NUMBERS, GAP), -1)
        for token in needed:
            ids = self.encode(token)
            if len(ids) != 1 or (token != PLACEHOLDER and tokenizer.token_to_id(token) is None):
                raise StellaError(f"The tokenizer has no single token for {token}. Use a Qwen3-VL backbone.")
            self.ids[token] = ids[0]
        rows, columns = config.token_grid
        self._cells = np.indices((1, rows, columns)).reshape(3, -1)
        self._live = lru_cache(maxsize=16)(self._lay_out_live)  # with continuous numbers, its text never changes

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def check(self, demonstration: Demonstration) -> None:
        name, most = f"A demonstration of {demonstration.instruction!r}", self.config.keyframes
        if len(demonstration.states) > most:
            raise StellaError(f"{name} has more than this model's {most} keyframes. Annotate with --keyframes {most}.")
        if demonstration.wording and self._continuous:
            raise StellaError(f"{name} holds its states only as text. Use it with a model that has `numbers: text`.")

    def prefix(self, demonstration: Demonstration | None, instruction: str, shown: Shown, paths: bool = True) -> Piece:
        images: Sequence[np.ndarray] = ()
        features: Sequence[np.ndarray] = ()
        if demonstration:
            self.check(demonstration)
            images = [] if shown == "text" else [self.fit(image) for image in demonstration.images]
            features = list(keyframe_features(demonstration)) if self._continuous and shown != "images" else []
        piece = self._lay_out(self.template.prefix(demonstration, instruction, shown, paths), Kind.KEYFRAME)
        self._expect(piece, "prefix", len(images), len(features))
        return piece._replace(images=images, features=features)

    def features(self, states: np.ndarray, demonstration: Demonstration | None, shown: Shown) -> np.ndarray:
        """For each state, the features of its STATE token: (n, 1, features), or (n, 0) if numbers are text."""
        if not self._continuous:
            return np.zeros((len(states), 0))
        keyframes = None if shown == "images" else demonstration
        return live_features(states, keyframes, self.config.keyframes, self.config.joints)[:, None]

    def live(self, text: str, images: Sequence[np.ndarray], features: np.ndarray) -> Piece:
        """`text` is the template's."""
        return self._live(text)._replace(images=[self.fit(image) for image in images], features=list(features))

    def fit(self, image: np.ndarray) -> np.ndarray:
        return reduce(resize, [*self.config.resize_through, self.config.image_size], image)

    def _lay_out_live(self, text: str) -> Piece:
        piece = self._lay_out(text, Kind.STATE)
        self._expect(piece, "live", len(self.config.views), int(self._continuous))
        placeholders = np.flatnonzero(piece.ids == self.ids[PLACEHOLDER])[-self.config.chunk :]
        if len(placeholders) < self.config.chunk or placeholders[-1] == len(piece.ids) - 1:
            raise StellaError(f"The template's `live` must write the actions, and then open the answer. {REMEDY}")
        piece.kinds[placeholders] = Kind.ACTION
        return piece

    def _lay_out(self, text: str, numbers: Kind) -> Piece:
        ids = np.array(self.encode(text), int)
        kinds = np.where(ids == self.ids[NUMBERS], numbers, Kind.TEXT)
        cells = np.flatnonzero(ids == self.ids[PICTURE])
        kinds[cells] = Kind.PICTURE
        # A picture's tokens share a time, and what follows it comes after its longer side.
        within = np.arange(len(cells)) % self._cells.shape[1]
        advance = np.ones_like(ids)
        advance[cells] = np.where(within == self._cells.shape[1] - 1, max(self.config.token_grid), 0)
        positions = np.tile(advance.cumsum() - advance, (3, 1))
        positions[:, cells] += self._cells[:, within]
        kept = ids != self.ids[GAP]
        return Piece(ids[kept], kinds[kept], positions[:, kept], int(advance.sum()))

    def _expect(self, piece: Piece, macro: str, pictures: int, states: int) -> None:
        _, cells, keyframes, live = np.bincount(piece.kinds, minlength=4)
        if cells != pictures * self._cells.shape[1] or keyframes + live != states or not len(piece.ids):
            wanted = f"some text, {pictures} pictures and {states} state tokens"
            raise StellaError(f"The template's `{macro}` must write {wanted} here. {REMEDY}")
