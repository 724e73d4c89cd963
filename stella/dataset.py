"""Training batches: groups of samples that share a demonstration. No take is ever shown its own."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stella.actions import targets
from stella.demonstration import Demonstration, Lesson, Shown, Take
from stella.packing import Batch, Group, pack
from stella.pool import Pool
from stella.prompt import Piece, Prompter
from stella.recipe import Recipe
from stella.tokens import END
from stella.verbaliser import verbalise


class Examples(NamedTuple):
    batch: Batch
    chunks: Tensor  # (samples, chunk, action size)
    known: Tensor  # (samples, chunk)
    words: Tensor  # the rationales' tokens, in order


def robot_takes(lesson: Lesson) -> list[Take]:
    """The only ones that give action targets."""
    takes = (lesson.recording, *lesson.takes)
    return [take for take in takes if take and take.source == "robot" and take.actions is not None]


class Dataset:
    """A group is a function of its seed alone, so it is the same whichever process makes it, and after a restart."""

    def __init__(self, lessons: Sequence[Lesson], pool: Pool, prompter: Prompter, recipe: Recipe) -> None:
        self._pool, self._prompter, self._recipe, self._config = pool, prompter, recipe, prompter.config
        self._choices: list[tuple[Lesson, bool]] = []  # true for its recording, false for its takes
        self._recordings: dict[str, list[tuple[Demonstration, Take]]] = defaultdict(list)
        for lesson in lessons:
            usable = robot_takes(lesson)
            if any(take in usable for take in lesson.takes):
                self._choices.append((lesson, False))
            if lesson.recording and lesson.recording in usable:
                self._choices.append((lesson, True))
                self._recordings[lesson.demonstration.instruction].append((lesson.demonstration, lesson.recording))
        kinds = [_kind(lesson.demonstration) for lesson, _ in self._choices]
        counts = Counter(kinds)
        self._odds = np.cumsum([counts[kind] ** -recipe.balance for kind in kinds])

    def examples(self, step: int, numbers: Sequence[int]) -> Examples:
        """Those groups of a step."""
        groups, chunks, known, words = zip(*(self._group(step, number) for number in numbers), strict=True)
        arrays = (torch.from_numpy(np.concatenate(column)) for column in (chunks, known, words))
        return Examples(pack(groups, self._config.image_size), *arrays)

    def pair(self, rng: np.random.Generator) -> tuple[Demonstration | None, list[Take]]:
        """A demonstration, and the takes of one task that it may be shown with."""
        lesson, retrieved = self._choices[np.searchsorted(self._odds, rng.uniform(0, self._odds[-1]))]
        own = lesson.demonstration
        if not retrieved:
            return own, [take for take in robot_takes(lesson) if take is not lesson.recording]
        found = self._pool.retrieve(own.instruction, without=own)
        chosen = found[rng.integers(len(found))] if found else None
        shown = chosen and chosen.key  # not its identity: a checkpoint's pool holds copies
        return chosen, [take for made, take in self._recordings[own.instruction] if made.key != shown]

    def _group(self, step: int, number: int) -> tuple[Group, np.ndarray, np.ndarray, np.ndarray]:
        recipe, prompter, rng = self._recipe, self._prompter, np.random.default_rng([self._recipe.seed, step, number])
        demonstration, takes = self.pair(rng)
        dropped, pathless, part = rng.random(3)
        demonstration = None if dropped < recipe.demo_dropout else demonstration
        shown: Shown = "images" if part < recipe.image_only else self._config.shown
        shown = "text" if part > 1 - recipe.text_only else shown
        prefix = prompter.prefix(demonstration, takes[0].instruction, shown, pathless >= recipe.path_dropout)

        picks = _pick_steps(takes, recipe.samples, rng)
        wanted = (targets(*pick, self._config, recipe.skip_waits) for pick in picks)
        chunks, known = map(np.concatenate, zip(*wanted, strict=True))
        states = np.concatenate([take.states[steps] for take, steps in picks])
        moments = [(take, int(step)) for take, steps in picks for step in steps]
        pieces, words = [], []
        for moment, features, length in zip(
            moments, prompter.features(states, demonstration, shown), known.sum(axis=1), strict=True
        ):
            piece, rationale = self._sample(*moment, features, length, demonstration is not None, rng)
            pieces.append(piece)
            words += rationale
        return Group(prefix, pieces), chunks, known, np.array(words, int)

    def _sample(
        self, take: Take, step: int, features: np.ndarray, length: int, has_demo: bool, rng: np.random.Generator
    ) -> tuple[Piece, list[int]]:
        """The live part of a prompt, and the tokens of its rationale if it is given one."""
        recipe, prompter = self._recipe, self._prompter
        worded, pathless = rng.random(2)
        cameras = None if pathless < recipe.path_dropout else take.cameras
        views = take.images(step)
        images = [views[take.views.index(view)] for view in self._config.views]
        images = [_erase(image, rng) if rng.random() < recipe.erasing else image for image in images]
        text = prompter.template.live(take.states[step], take.instruction, has_demo, cameras is not None)
        piece = prompter.live(text, images, features)
        if worded >= recipe.language_share or take.subtasks is None:
            return piece.for_actions(), []
        movement = verbalise(take.states, take.grips, cameras, step, min(step + length, len(take.states) - 1))
        words = prompter.encode(prompter.template.rationale(take.subgoals[take.subtasks[step]], *movement))
        return piece.then(words), [*words, prompter.ids[END]]


def _kind(demonstration: Demonstration) -> tuple[str, int]:
    return demonstration.instruction.split()[0], len(demonstration.states)


def _pick_steps(takes: Sequence[Take], count: int, rng: np.random.Generator) -> list[tuple[Take, np.ndarray]]:
    """Steps at which the expert acted, all equally likely."""
    good = [np.arange(len(take.states)) if take.expert is None else np.flatnonzero(take.expert) for take in takes]
    owners, steps = np.repeat(np.arange(len(takes)), list(map(len, good))), np.concatenate(good)
    chosen = rng.choice(len(steps), count, replace=len(steps) < count)
    return [(takes[owner], steps[chosen[owners[chosen] == owner]]) for owner in np.unique(owners[chosen])]


def _erase(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With a black rectangle over up to a quarter of it, as a mask or an occluder would leave."""
    size = (rng.uniform(0.15, 0.5, 2) * image.shape[:2]).astype(int)
    top, left = rng.integers(image.shape[:2] - size)
    erased = image.copy()
    erased[top : top + size[0], left : left + size[1]] = 0
    return erased
