"""Splitting a take into sub-goals at its gripper and motion events, with no model."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stella.demonstration import Take
from stella.states import CLOSED, POSITION, rotations

_CORNER = 0.03  # metres from the straight line between two keyframes
_SHORTEST = 3  # steps in a segment
_STILL, _STRAIGHT = 0.015, 0.25  # metres and radians: less is no movement to speak of
_VERBS = {False: ("withdraw", "descend", "approach"), True: ("lift", "lower", "move")}  # up, down, level


class Segments(NamedTuple):
    keyframes: Sequence[int]  # rising steps, from the first to the last
    subgoals: Sequence[str]  # one fewer
    plan: str


Segmenter = Callable[[Take, int], Segments]  # the number is the most keyframes allowed


def by_events(take: Take, most: int) -> Segments:
    """Cut where the gripper closes or opens, and then at the path's sharpest corners."""
    last = len(take.states) - 1
    keyframes = [0, last]
    for step in np.flatnonzero(np.diff(take.grips)) + 1:
        if keyframes[-2] + _SHORTEST <= step <= last - _SHORTEST:
            keyframes.insert(-1, int(step))
    while len(keyframes) > most:  # give up the keyframe whose neighbours are closest together
        del keyframes[1 + int(np.argmin(np.subtract(keyframes[2:], keyframes[:-2])))]
    while len(keyframes) < most:
        distance, step = max(_corner(take.states[:, POSITION], *span) for span in pairwise(keyframes))
        if distance < _CORNER:
            break
        keyframes = sorted([*keyframes, step])
    return name_segments(take.states, take.grips, keyframes)


def name_segments(states: np.ndarray, grips: np.ndarray, keyframes: Sequence[int]) -> Segments:
    subgoals, before = [], grips[0]
    for start, end in pairwise(keyframes):
        grip = grips[(start + end) // 2]
        event = "" if grip == before else "grasp" if grip == CLOSED else "release"
        motion = _motion(states[[start, end]], bool(grip == CLOSED))
        subgoals.append(" and ".join(filter(None, [event, motion])) or "wait")
        before = grip
    return Segments(keyframes, subgoals, ", then ".join(subgoals))


def agreement(one: Sequence[int], other: Sequence[int], tolerance: float) -> float:
    """F1 of two takes' inner keyframes. Each matches at most one of the other's, within `tolerance` steps."""
    ours, free, matches = one[1:-1], list(other[1:-1]), 0
    total = len(ours) + len(free)
    for step in ours:
        if near := [each for each in free if abs(each - step) <= tolerance]:
            free.remove(near[0])
            matches += 1
    return 2 * matches / total if total else 1.0


def _corner(positions: np.ndarray, start: int, end: int) -> tuple[float, int]:
    """The step of a span that is farthest from the line between its ends, with that distance."""
    steps = np.arange(start + _SHORTEST, end - _SHORTEST + 1)
    if not len(steps):
        return 0, start
    line, offsets = positions[end] - positions[start], positions[steps] - positions[start]
    along = (offsets @ line / max(line @ line, 1e-12)).clip(0, 1)
    distances = np.linalg.norm(offsets - along[:, None] * line, axis=1)
    return float(distances.max()), int(steps[distances.argmax()])


def _motion(ends: np.ndarray, closed: bool) -> str:
    shift = ends[1, POSITION] - ends[0, POSITION]
    if np.linalg.norm(shift) < _STILL:
        first, last = rotations(ends)
        return "turn" if np.trace(first.T @ last) < 1 + 2 * np.cos(_STRAIGHT) else ""
    up, down, level = _VERBS[closed]
    return level if abs(shift[2]) < np.linalg.norm(shift[:2]) else up if shift[2] > 0 else down
