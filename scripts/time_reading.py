"""Times reading, checking and planning a task at two sizes, and refusing files that are past a limit."""

import tempfile
import time
import timeit
from contextlib import nullcontext, suppress
from pathlib import Path

from lilo.errors import InputError
from lilo.tasks.bddl import to_bddl
from lilo.tasks.library import read_task


def scene(count: int) -> str:
    names = ["basket_1", *(f"butter_{n}" for n in range(count))]
    places = "".join(f"  {name}: {{x: [0, 0.1], y: [0, 0.1]}}\n" for name in names)
    return f"version: 1\ninstruction: fill the basket\narena: kitchen\nobjects:\n{places}"


def with_goal(count: int) -> str:
    return scene(count) + "goal:\n" + "".join(f"- in butter_{n} basket_1_contain_region\n" for n in range(count))


def with_order(count: int) -> str:
    return scene(1) + "orders:\n long:\n" + " - pick butter_0\n - place_on butter_0 table\n" * (count // 2)


def milliseconds(path: Path, text: str, valid: bool = True) -> str:
    def read() -> None:
        with nullcontext() if valid else suppress(InputError):
            read_task(path)

    path.write_text(text)
    return f"{1000 * min(timeit.repeat(read, timer=time.process_time, repeat=3, number=1)):.0f}"


with tempfile.TemporaryDirectory() as folder:
    yaml, bddl = Path(folder, "task.yaml"), Path(folder, "task.bddl")
    goals = [(milliseconds(yaml, with_goal(n)), milliseconds(bddl, to_bddl(read_task(yaml)))) for n in (12, 120)]
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(9))
    rows = [
        ("File", "Usual size", "Ten times that"),
        ("A goal for 12 objects", goals[0][0], goals[1][0]),
        ("The same in BDDL", goals[0][1], goals[1][1]),
        ("An order of 100 skills", *(milliseconds(yaml, with_order(n)) for n in (100, 1000))),
        ("Refused: aliases for a billion values", milliseconds(yaml, bomb, False), ""),
        ("Refused: 10,000 open brackets", *(milliseconds(yaml, "[" * n, False) for n in (10_000, 100_000))),
        ("Refused: 300 objects", *(milliseconds(yaml, scene(n), False) for n in (300, 3000))),
    ]
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")
