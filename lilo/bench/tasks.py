"""Reading a task file and planning it, at the size of the benchmark's longest task and at ten times that."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from ruamel.yaml import YAML

import lilo
from lilo.bench.rows import Row
from lilo.bench.turns import in_turns, python

_IMPORTS = "import numba, scipy.spatial"


def rows(seed: int) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        for skills in (16, 160):
            YAML().dump(_task(skills // 2, Random(seed)), file := Path(folder) / f"task-{skills}.yaml")
            calls = partial(lilo.plan, file, order="random", seed=seed), partial(YAML().load, file)
            called, parsing = in_turns(*calls, rounds=7)
            yield Row(f"lilo.plan, a random order of {skills} skills", called, parsing, "parsing its YAML")
            commands = python("-m", "lilo", "plan", file, "--order", "random"), python("-c", _IMPORTS)
            commanded, importing = in_turns(*commands, rounds=3)
            yield Row(f"lilo plan, the same {skills}", commanded, importing, _IMPORTS)


def _task(count: int, rng: Random) -> dict[str, object]:
    """Objects to sort into two baskets."""
    things = [f"{rng.choice(['butter', 'cream_cheese', 'alphabet_soup'])}_{number + 1}" for number in range(count)]
    places = {name: {"x": [-0.3, 0.1], "y": [-0.35, 0.35]} for name in (*things, "basket_1", "basket_2")}
    goal = [f"in {name} basket_{rng.randint(1, 2)}_contain_region" for name in things]
    return {"version": 1, "instruction": "sort them", "arena": "kitchen", "objects": places, "goal": goal}
