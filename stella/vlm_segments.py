"""Splitting a take into sub-goals by showing it to a vision-language model."""

import json
from itertools import groupby
from typing import Annotated, Any

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, StringConstraints

from stella.chat import Chat, Message, picture
from stella.demonstration import Take
from stella.errors import StellaError, reading
from stella.pictures import resize
from stella.segments import Segments, agreement, by_events

_SIDE, _CELL = 4, 256  # the model sees a grid of 4 x 4 numbered frames
_QUESTION = """\
The picture shows {frames} numbered frames of one demonstration, in order. Its task is: {task}
Split it into at most {most} sub-goals. Answer in JSON. "plan" is one sentence that says how the task is done. \
"subgoals" maps the number of the frame at which each sub-goal is achieved to a few words that describe it. \
The last sub-goal ends at frame {frames}."""


class _Answer(BaseModel, extra="forbid"):
    plan: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
    subgoals: dict[int, Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]]


class VlmSegmenter:
    """A `Segmenter`. A wrong answer is sent back once, with what is wrong with it."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self.agreements: list[float] = []  # with the event segmenter, for each take so far

    def __call__(self, take: Take, most: int) -> Segments:
        steps = np.unique(np.linspace(0, len(take.states) - 1, _SIDE**2).round().astype(int)).tolist()
        question = _QUESTION.format(frames=len(steps), most=most - 1, task=json.dumps(take.instruction))
        messages: list[Message] = [
            {"role": "user", "content": [picture(_grid(take, steps)), {"type": "text", "text": question}]}
        ]
        schema = _schema(len(steps))
        answer = self._chat(messages, schema)
        try:
            segments = _parse(answer, steps, most)
        except StellaError as error:
            messages += [{"role": "assistant", "content": answer}, {"role": "user", "content": str(error)}]
            segments = _parse(self._chat(messages, schema), steps, most)
        self.agreements.append(agreement(segments.keyframes, by_events(take, most).keyframes, steps[1]))
        return segments


def _grid(take: Take, steps: list[int]) -> np.ndarray:
    sheet = Image.new("RGB", (_SIDE * _CELL, _SIDE * _CELL))
    for index, step in enumerate(steps):
        cell = Image.fromarray(resize(take.images(step)[0], (_CELL, _CELL)))
        ImageDraw.Draw(cell).text((8, 4), str(index + 1), "yellow", font_size=44, stroke_width=3, stroke_fill="black")
        sheet.paste(cell, (index % _SIDE * _CELL, index // _SIDE * _CELL))
    return np.asarray(sheet)


def _schema(frames: int) -> dict[str, Any]:
    """Frames are keys, so a model that keeps to the schema cannot put them out of order."""
    subgoals = {
        "type": "object",
        "properties": {str(n): {"type": "string", "minLength": 3, "maxLength": 60} for n in range(2, frames + 1)},
        "required": [str(frames)],
        "additionalProperties": False,
    }
    properties = {"plan": {"type": "string", "minLength": 3, "maxLength": 200}, "subgoals": subgoals}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _parse(text: str, steps: list[int], most: int) -> Segments:
    with reading("the VLM's answer", "It must be JSON of the form asked for."):
        answer = _Answer.model_validate_json(text)
        runs = groupby(sorted(answer.subgoals), answer.subgoals.get)  # one that is named again has not ended yet
        ends = [max(frames) for _, frames in runs]
        if not 0 < len(ends) < most or ends[0] < 2 or ends[-1] != len(steps):
            raise ValueError(f"it needs 1 to {most - 1} sub-goals, ending at frames from 2 up to exactly {len(steps)}")
    return Segments([0, *(steps[end - 1] for end in ends)], [answer.subgoals[end] for end in ends], answer.plan)
