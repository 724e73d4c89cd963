"""Whatever is typed, a parser gives a result or one line of our own."""

import re
from contextlib import contextmanager

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lilo import InputError
from lilo.tasks.orders import MAX_ORDERS, many_orders, one_order
from lilo.tasks.sequences import complete, parse_skill, skills_of, unmet
from skills.builtin import KINDS
from stella.errors import StellaError
from stella.recipe import load_recipe, parse_yaml

ODD = [*"[]{}():,-#;&*!?|>'\"\\~%\t\n\0é\u2028", "", "<<", "*a", "&a", "!!set", "!!binary", "!!int", "!!bool", "---"]
ODD += [".nan", "1e999", "null", "true", "2024-02-30", "0x" + "f" * 4000, "x" * 300, '"\\ud800"', '"\\0"', "~nobody/a"]
SCRAPS = st.sampled_from(ODD) | st.text(max_size=4)


@contextmanager
def at_worst_one_line(kind=InputError):
    try:
        yield
    except kind as error:
        assert len(str(error).splitlines()) == 1


@pytest.fixture(scope="module")
def task(written):
    return written.read("task.yaml")


def phrases(task, first_words):
    names = st.sampled_from(sorted(task.layout.parts))
    phrase = st.tuples(st.sampled_from(sorted(first_words)), names, names | st.just(""))
    return phrase.map(" ".join)


@settings(max_examples=120)
@given(st.data())
def test_slips_in_a_file(written, name, data):
    pieces = re.findall(r"[\w./]+|\s+|.", written.text(name))
    for index in data.draw(st.lists(st.integers(0, len(pieces) - 1), min_size=1, max_size=2)):
        pieces[index] = data.draw(SCRAPS | st.sampled_from(pieces))
    with at_worst_one_line(StellaError if name == "recipe.yaml" else InputError):
        written.read(name, "".join(pieces))


@settings(max_examples=20)
@given(content=st.binary(max_size=30) | st.lists(SCRAPS, max_size=8).map(" ".join))
def test_a_file_of_nonsense(written, name, content):
    with at_worst_one_line(StellaError if name == "recipe.yaml" else InputError):
        written.read(name, content)


@settings(max_examples=200)
@given(st.data())
def test_a_step(task, data):
    text = data.draw(phrases(task, KINDS) | st.lists(SCRAPS | st.sampled_from([*KINDS]), max_size=4).map(" ".join))
    with at_worst_one_line():
        assert str(parse_skill(text, task.layout)).split() == text.lower().split()


@settings(max_examples=200)
@given(st.data())
def test_a_goal(task, data):
    layout = task.layout
    possible = [
        f"{kind.predicate} {subject} {target}"
        for kind in KINDS.values()
        for subject in kind.subjects(layout)
        for target in kind.targets(layout) or [""]
    ]
    any_fact = phrases(task, {kind.predicate for kind in KINDS.values()}) | SCRAPS
    goal = data.draw(st.lists(st.sampled_from(possible), max_size=3)) + data.draw(st.lists(any_fact, max_size=1))
    with at_worst_one_line():
        planned = complete(
            type(task)
            .model_validate(task.model_dump(exclude={"orders", "instructions"}))
            .model_copy(update={"goal": goal})
        )
        assert not unmet(planned, skills_of(planned, "planned"))


@given(st.lists(SCRAPS | st.sampled_from(["usual", "Random", "all", "0", "7", "²", "٣", "9" * 5000])).map("".join))
@example("000000001" + "0" * 5000)
def test_an_orders_name(task, wanted):
    with at_worst_one_line():
        assert one_order("task", task, wanted, 0)[1]
    with at_worst_one_line():
        assert 1 <= len(many_orders("task", task, wanted, 0)) <= MAX_ORDERS


@given(st.lists(st.sampled_from(["model", "qwen", "views", "steps", "start", "backbone", ""]), max_size=3), SCRAPS)
def test_a_change_to_a_recipe(keys, value):
    with at_worst_one_line(StellaError):
        load_recipe("small", {".".join(keys): parse_yaml(value)})
