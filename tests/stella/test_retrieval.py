import json
import re
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import transformers

from stella.annotation import annotate
from stella.building import starting_model
from stella.dataset import Dataset
from stella.demonstration import Lesson
from stella.pool import Pool
from stella.recipe import Recipe
from stella.rewording import MIN_SIMILARITY, Rewordings
from stella.similarity import MODEL, embed

REWORDINGS = json.loads(Path(__file__).with_name("rewordings.json").read_text())  # model-labelled
SCENES = Path(find_spec("libero").submodule_search_locations[0]).glob("*/bddl_files/libero_*/*.bddl")
LIBERO = {re.sub(r"^[A-Z_]+\d+_", "", path.stem).replace("_", " ") for path in SCENES}


def test_an_exact_match_needs_no_encoder(lessons, monkeypatch):
    monkeypatch.delattr("stella.rewording.embed")
    pool, own = Pool(lesson.demonstration for lesson in lessons), lessons[0].demonstration
    assert len(pool.retrieve(" Put the  BLOCK on the plate.")) == 3
    assert pool.retrieve(own.instruction, without=own) == [lesson.demonstration for lesson in lessons[1:3]]


@pytest.fixture(scope="module")
def vectors():
    sentences = list({*REWORDINGS, *REWORDINGS.values(), *LIBERO})
    return dict(zip(sentences, embed(sentences), strict=True))


def test_the_embeddings_are_those_of_transformers():
    sentences = [*sorted(LIBERO)[::10], "öffne die Tür 🔍", "go " * 600]
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(MODEL), transformers.AutoModel.from_pretrained(MODEL)
    for sentence, ours in zip(sentences, embed(sentences), strict=True):
        states = model(**tokenizer(sentence, truncation=True, return_tensors="pt")).last_hidden_state
        theirs = states[0].detach().numpy().mean(axis=0)
        assert np.allclose(ours, theirs / np.linalg.norm(theirs), atol=1e-3)


@pytest.fixture
def retrieve(lessons, vectors, monkeypatch):
    monkeypatch.setattr("stella.rewording.embed", lambda sentences: np.array([vectors[each] for each in sentences]))

    def found(instruction, tasks):
        pool = Pool(replace(lessons[0].demonstration, instruction=task) for task in tasks)
        return [each.instruction for each in pool.retrieve(instruction)]

    return found


@pytest.mark.parametrize(
    ("threshold", "figures"), [(0.8, (26, 1, 16)), (MIN_SIMILARITY, (26, 0, 16)), (0.9, (22, 0, 16))]
)
def test_the_threshold_is_the_lowest_that_gives_no_wrong_demonstration(retrieve, monkeypatch, threshold, figures):
    """Each task is asked for in other words; and in its own words, of a pool that lacks it."""
    monkeypatch.setattr("stella.rewording.MIN_SIMILARITY", threshold)
    found = {task: retrieve(reworded, REWORDINGS) for task, reworded in REWORDINGS.items()}
    assert all(found[task] in ([], [task]) for task in found)
    strays = [sum(len(retrieve(task, tasks - {task})) for task in tasks) for tasks in (set(REWORDINGS), LIBERO)]
    assert (sum(map(len, found.values())), *strays) == figures


def test_similarity_alone_would_give_wrong_demonstrations(retrieve, monkeypatch):
    monkeypatch.setattr(Rewordings, "_candidates", lambda self, _: list(self._known))
    right = sum(retrieve(reworded, REWORDINGS) == [task] for task, reworded in REWORDINGS.items())
    assert (right, sum(len(retrieve(task, set(REWORDINGS) - {task})) for task in REWORDINGS)) == (29, 13)


def test_the_same_words_with_the_roles_swapped_are_another_task(lessons):
    pool = Pool(lesson.demonstration for lesson in lessons)
    assert pool.retrieve("place the block onto the plate")
    assert not pool.retrieve("place the plate onto the block")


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


def test_training_never_shows_a_take_a_copy_of_its_own_demonstration(lessons):
    pool = Pool(replace(lesson.demonstration) for lesson in lessons)
    dataset, rng = (
        Dataset(lessons, pool, starting_model(lessons, Recipe()).prompter, Recipe()),
        np.random.default_rng(0),
    )
    pairs = {(shown.key, take) for shown, takes in (dataset.pair(rng) for _ in range(50)) for take in takes}
    assert pairs and not pairs & {(lesson.demonstration.key, lesson.recording) for lesson in lessons}
