"""`lilo tasks`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

import yaml
from typer import Argument

from lilo.display import console, table
from lilo.errors import choose
from lilo.tasks.names import BUILT_IN, PLANNED, SUITES


def list_tasks(suite: Annotated[str | None, Argument(help="A suite.", show_default="lilo's own tasks")] = None) -> None:
    listing = table("task", "skills", "orders")
    listing.columns[0].overflow = "fold"
    for row in _rows_of(choose("suite", suite, SUITES)) if suite else _built_in_rows():
        listing.add_row(*row)
    console.print(listing, f"Suites: {', '.join(SUITES)}")


def _built_in_rows() -> Iterator[tuple[str, str, str]]:
    """lilo's own files need no checks, and libyaml reads them in a fraction of the time that those take to import."""
    for name, path in BUILT_IN.items():
        task = yaml.load(path.read_bytes(), yaml.CBaseLoader)
        yield _row(name, task["orders"]) if "orders" in task else (name, "", f"{PLANNED} for {len(task['goal'])} goals")


def _rows_of(suite: str) -> Iterator[tuple[str, str, str]]:
    from lilo.tasks.library import find_tasks

    return (_row(name, task.orders) for name, task in find_tasks([suite]).items())


def _row(name: str, orders: Mapping[str, Sequence[str]]) -> tuple[str, str, str]:
    return name, str(len(next(iter(orders.values())))), ", ".join(orders)
