"""A checkpoint's prompt template: Jinja macros that write the prefix, the live part and the rationale."""

import re
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from stella.config import ModelConfig
from stella.demonstration import Demonstration, Shown
from stella.errors import reading
from stella.states import JOINTS, OPENING, POSITION, ROTATION_VECTOR
from stella.tokens import GAP, NUMBERS, PICTURE, PLACEHOLDER

REMEDY = "See docs/templates.md for what a template must write."


@dataclass(frozen=True)
class StateText:
    """A state as a template sees it, in whole millimetres and degrees."""

    _row: np.ndarray

    @property
    def position(self) -> list[int]:
        return _whole(self._row[POSITION], 1000)

    @property
    def rotation(self) -> list[int]:
        """The rotation vector, as it was recorded."""
        return _whole(self._row[ROTATION_VECTOR], 180 / np.pi)

    @property
    def joints(self) -> list[int]:
        return _whole(self._row[JOINTS], 180 / np.pi)

    @property
    def opening(self) -> float:
        """In metres, unrounded."""
        return float(self._row[OPENING])

    @property
    def opening_mm(self) -> int:
        return round(1000 * self.opening)


class Template:
    def __init__(self, config: ModelConfig, tokenizer: Tokenizer) -> None:
        rows, columns = config.token_grid
        self._views, self._picture = config.views, PICTURE * rows * columns
        special = [token.content for token in tokenizer.get_added_tokens_decoder().values() if len(token.content) > 1]
        self._special = re.compile("|".join(map(re.escape, special)))
        jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True)
        jinja.filters["padded"] = lambda text, words: text + GAP * (words - len(text.split()))
        tokens = {"picture": self._picture, "numbers": NUMBERS, "actions": PLACEHOLDER * config.chunk, "gap": GAP}
        jinja.globals |= tokens | {"picture_span": max(rows, columns), "slots": config.keyframes}
        with reading("the prompt template", REMEDY):
            self._macros = jinja.from_string(config.template).module

    def prefix(self, demonstration: Demonstration | None, instruction: str, shown: Shown, paths: bool) -> str:
        demo = demonstration and self._describe(demonstration, shown, paths)
        return self._render("prefix", demo, self._as_text(instruction))

    def live(self, state: np.ndarray, instruction: str, has_demo: bool, has_path: bool) -> str:
        return self._render("live", self._views, StateText(state), self._as_text(instruction), has_demo, has_path)

    def rationale(self, subtask: str, move: str, path: str) -> str:
        return self._render("rationale", self._as_text(subtask), move, path)

    def _render(self, macro: str, *arguments: Any) -> str:
        with reading("the prompt template", REMEDY):
            return str(getattr(self._macros, macro)(*arguments))

    def _as_text(self, text: str) -> str:
        """Users' words, with anything that would be read as a control token split in two."""
        return self._special.sub(lambda token: f"{token[0][0]} {token[0][1:]}", text)

    def _describe(self, demonstration: Demonstration, shown: Shown, paths: bool) -> dict[str, Any]:
        def told(value: Any) -> Any:
            return "" if shown == "images" else self._as_text(value) if isinstance(value, str) else value

        wording, picture = demonstration.wording, "" if shown == "text" else self._picture
        states = wording["states"] if wording else [StateText(row) for row in demonstration.states]
        parts = states, demonstration.subgoals, demonstration.moves, demonstration.paths if paths else ()
        return {
            "instruction": self._as_text(demonstration.instruction),
            "plan": told(demonstration.plan),
            "initial_state": told(wording["initial_state"] if wording else states[0]),
            "final_state": told(wording["final_state"] if wording else states[-1]),
            "summary": told(wording.get("summary", "")),
            "keyframes": [
                dict(zip(("state", "subgoal", "move", "path"), map(told, values), strict=True), picture=picture)
                for values in zip_longest(*parts, fillvalue="")
            ],
        }


def _whole(values: np.ndarray, scale: float) -> list[int]:
    return [round(scale * value) for value in values.tolist()]
