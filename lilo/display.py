"""What the terminal shows. Users' text is never read as markup."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table

console = Console(markup=False, highlight=False, emoji=False)
Item = TypeVar("Item")


def say(text: str, **style: Any) -> None:
    """A line that is never broken, so that its paths can be copied."""
    console.print(text, soft_wrap=True, **style)


def table(*columns: str, title: str | None = None) -> Table:
    return Table(
        *columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )


def progress_bar(items: Iterable[Item], total: int, what: str, show: bool = True) -> Iterator[Item]:
    if not (show and console.is_terminal):
        yield from items
        return
    from rich import progress

    columns = what, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=console, transient=True) as bar:
        yield from bar.track(items, total)
