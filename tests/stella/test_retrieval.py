import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from stella.annotation import annotate
from stella.building import starting_model
from stella.dataset import Dataset
from stella.demonstration import Lesson
from stella.pool import MIN_SIMILARITY, Pool
from stella.recipe import Recipe

REWORDINGS = json.loads(Path(__file__).with_name("rewordings.json").read_text())  # written by a language model


def test_an_exact_match_needs_no_encoder(lessons, monkeypatch):
    monkeypatch.delattr("stella.pool.embed")
    pool, own = Pool(lesson.demonstration for lesson in lessons), lessons[0].demonstration
    assert len(pool.retrieve(" Put the  BLOCK on the plate.")) == 3
    assert pool.retrieve(own.instruction, without=own) == [lesson.demonstration for lesson in lessons[1:3]]


@pytest.mark.parametrize(("threshold", "right", "wrong"), [(MIN_SIMILARITY - 0.05, 26, 1), (MIN_SIMILARITY, 25, 0)])
def test_the_threshold_is_the_lowest_that_gives_no_wrong_demonstration(lessons, monkeypatch, threshold, right, wrong):
    """Each task is asked for in other words; and in its own words, with its demonstration left out."""
    monkeypatch.setattr("stella.pool.MIN_SIMILARITY", threshold)
    known = {task: replace(lessons[0].demonstration, instruction=task) for task in REWORDINGS}
    pool = Pool(known.values())
    found = {task: pool.retrieve(reworded) for task, reworded in REWORDINGS.items()}
    assert sum(found[task] == [known[task]] for task in known) == right
    assert all(found[task] in ([], [known[task]]) for task in known)
    assert sum(bool(Pool(set(pool) - {own}).retrieve(task)) for task, own in known.items()) == wrong


def test_training_never_shows_a_take_its_own_demonstration_nor_imitates_a_human(lessons):
    human = annotate(replace(lessons[0].recording, source="xr"))
    paired = Lesson(replace(lessons[3].demonstration, instruction="wave"), [lessons[4].recording])
    alone = annotate(replace(lessons[5].recording, instruction="fold the towel"))
    everything = [*lessons[:3], human, paired, alone]
    pool, prompter = Pool(each.demonstration for each in everything), starting_model(lessons, Recipe()).prompter
    dataset, rng = Dataset(everything, pool, prompter, Recipe()), np.random.default_rng(0)
    pairs = {(shown, take) for shown, takes in (dataset.pair(rng) for _ in range(200)) for take in takes}
    retrieved = {(a.demonstration, b.recording) for a in [*lessons[:3], human] for b in lessons[:3] if a is not b}
    assert pairs == retrieved | {(paired.demonstration, paired.takes[0]), (None, alone.recording)}
