"""Turning raw takes into structured demonstrations, and adding them to a pool."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from stella.demonstration import MAX_INSTRUCTION, MAX_KEYFRAMES, Demonstration, Lesson, Take
from stella.errors import StellaError
from stella.lessons import add_to_index, read_demonstrations, write_lessons
from stella.pictures import compress
from stella.segments import Segmenter, Segments, by_events
from stella.verbaliser import verbalise


def structure(
    instruction: str,
    states: np.ndarray,
    grips: np.ndarray,
    cameras: np.ndarray | None,
    segments: Segments,
    images: Sequence[np.ndarray],
) -> Demonstration:
    """`images` holds a picture for each keyframe; the other arrays hold a row for each step."""
    keyframes = list(segments.keyframes)
    moves, paths = zip(*(verbalise(states, grips, cameras, *span) for span in pairwise(keyframes)), strict=True)
    return Demonstration(
        instruction,
        states[keyframes],
        grips[keyframes],
        compress(images),
        segments.plan,
        segments.subgoals,
        list(moves),
        list(paths),
    )


def annotate(take: Take, segmenter: Segmenter = by_events, most: int = MAX_KEYFRAMES) -> Lesson:
    _check(take)
    segments = segmenter(take, most)
    images = [take.images(step)[0] for step in segments.keyframes]
    demonstration = structure(take.instruction, take.states, take.grips, take.cameras, segments, images)
    recording = replace(
        take,
        subgoals=segments.subgoals,
        subtasks=np.searchsorted(segments.keyframes[1:-1], np.arange(len(take.states)), "right"),
        actions=take.actions if take.source == "robot" else None,
    )
    return Lesson(replace(demonstration, source=take.source), recording=recording)


def grow_pool(
    folder: Path, takes: Iterable[Take], segmenter: Segmenter = by_events, most: int = MAX_KEYFRAMES
) -> Iterator[tuple[Take, Literal["added", "known"]]]:
    """Each take becomes a file named for its content, so writers need no lock and a second run resumes the first."""
    for take in takes:
        content = take.instruction.encode() + take.states.tobytes() + take.images(0).tobytes()
        path = folder / f"{hashlib.sha256(content).hexdigest()[:20]}.safetensors"
        if not path.exists():
            write_lessons(path, lessons := [annotate(take, segmenter, most)])
            add_to_index(path, lessons)
            yield take, "added"
        elif (source := read_demonstrations(path)[0].source) == take.source:
            yield take, "known"
        else:
            raise StellaError(
                f"{path} holds this {take.source} take as a {source} take. Delete it, or change --source."
            )


def _check(take: Take) -> None:
    name, steps = f"A take of {take.instruction[:60]!r}", len(take.states)
    if not 0 < len(take.instruction.strip()) <= MAX_INSTRUCTION:
        raise StellaError(f"{name} needs an instruction of 1 to {MAX_INSTRUCTION} characters. Give it one.")
    if steps < 2:
        raise StellaError(f"{name} has fewer than 2 steps. Remove it from the recordings.")
    for what, rows in {"pictures": take.starts[1:], "states": take.states, "actions": take.actions}.items():
        if rows is not None and len(rows) != steps:
            raise StellaError(f"{name} has {len(rows)} {what} for {steps} states. Give one of each a step.")
        if rows is not None and not np.isfinite(rows).all():
            raise StellaError(f"{name} has {what} that are not finite. Repair it, or remove it from the recordings.")
