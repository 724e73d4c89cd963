"""Reading and checking task files at ten times the usual size, and refusing those that are past a limit."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lilo.bench.rows import Row
from lilo.bench.turns import in_turns
from lilo.errors import InputError
from lilo.tasks.bddl import to_bddl
from lilo.tasks.library import read_task


def rows(seed: int) -> Iterator[Row]:
    with TemporaryDirectory() as folder:

        def saved(name: str, text: str) -> Path:
            (path := Path(folder, name)).write_text(text)
            return path

        goals = [saved(f"goal-{count}.yaml", _with_goal(count)) for count in (120, 12)]
        sizes = {
            "A goal for 120 objects": goals,
            "The same in BDDL": [saved(f"{path.stem}.bddl", to_bddl(read_task(path))) for path in goals],
            "An order of 1,000 skills": [saved(f"order-{count}.yaml", _with_order(count)) for count in (1000, 100)],
        }
        for title, paths in sizes.items():
            large, usual = in_turns(*(partial(read_task, path) for path in paths), rounds=3)
            yield Row(title, large, usual, "a tenth of that")
        bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9))
        excesses = {"aliases for a billion values": bomb, "100,000 brackets": "[" * 100_000, "300 objects": _scene(300)}
        for title, text in excesses.items():
            refusing, reading = in_turns(
                partial(_refuse, saved("excess.yaml", text)), partial(read_task, goals[0]), rounds=3
            )
            yield Row(f"Refusing {title}", refusing, reading, "reading 120 objects")


def _refuse(path: Path) -> None:
    with suppress(InputError):
        read_task(path)


def _scene(count: int) -> str:
    names = ["basket_1", *(f"butter_{n}" for n in range(count))]
    places = "".join(f"  {name}: {{x: [0, 0.1], y: [0, 0.1]}}\n" for name in names)
    return f"version: 1\ninstruction: fill the basket\narena: kitchen\nobjects:\n{places}"


def _with_goal(count: int) -> str:
    return _scene(count) + "goal:\n" + "".join(f"- in butter_{n} basket_1_contain_region\n" for n in range(count))


def _with_order(count: int) -> str:
    return _scene(1) + "orders:\n long:\n" + " - pick butter_0\n - place_on butter_0 table\n" * (count // 2)
