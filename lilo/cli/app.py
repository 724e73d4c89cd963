"""The `lilo` command. Exit status: 0 done, 1 the task of `lilo run` failed, 2 bad input or set-up."""

import gc
import sys
from typing import Annotated

import typer

from lilo.cli.commands import LazyCommands, function_of
from lilo.cli.messages import explain

app = typer.Typer(cls=LazyCommands, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        from lilo import __version__

        print("lilo", __version__)
        raise typer.Exit


@app.callback(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="Start with `lilo run soup-and-cheese`. Each command has a --help of its own.",
)
def _lilo(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Long manipulation tasks, in any order, from linked atomic skills."""


def _run(arguments: list[str]) -> int | None:
    if arguments == ["tasks"]:  # nothing to parse, and Typer's parsing would take longer than the command
        return function_of("tasks")()
    if arguments[:1] in ([], ["help"]):
        arguments = [*arguments[1:], "--help"]
    return app(arguments, prog_name="lilo", standalone_mode=False)


def main() -> None:
    gc.set_threshold(100_000)  # at the usual 700, collecting takes a sixth of the time that imports do
    try:
        sys.exit(_run(sys.argv[1:]))
    except Exception as error:
        if (message := explain(error)) is None:
            sys.excepthook(type(error), error, error.__traceback__)  # left to Python, its status would be 1
        else:
            print("lilo:", *message.splitlines(), file=sys.stderr)
        sys.exit(2)
