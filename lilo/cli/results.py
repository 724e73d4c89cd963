"""The commands that read what a run has stored."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lilo.display import say
from lilo.errors import choose


def report(
    run: Annotated[Path, Argument(help="The folder of a run or an evaluation.")],
    other: Annotated[Path | None, Argument(help="A second one, for the paired difference.")] = None,
    out: Annotated[Path | None, Option(help="The folder to write to.", show_default="report/ in the first")] = None,
    video: Annotated[list[str] | None, Option(help="An episode to film, such as two-mugs.original.0.")] = None,
    failures: Annotated[int | None, Option(help="Failures to film.", show_default="3, or 0 with --video")] = None,
) -> None:
    from lilo.reports import reporting

    page = reporting.report(run, other, out=out, videos=video or (), failures=failures, show=True)
    say(f"Report: {page}")


def export(
    run: Annotated[Path, Argument(help="The folder of a run or an evaluation.")],
    out: Annotated[Path, Option(help="The file to write.")],
    format: Annotated[str, Option(help="libero-hdf5.")] = "libero-hdf5",
) -> None:
    choose("format", format, ["libero-hdf5"])
    from lilo.runs.export import export_hdf5

    say(f"Episodes written to {out}: {export_hdf5(run, out)}")
