"""A run's report: one page that needs no network, and the same tables as CSV, Markdown and LaTeX."""

import base64
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lilo.errors import InputError, choose
from lilo.records import Episode
from lilo.reports import sheets
from lilo.reports.comparison import compare
from lilo.reports.summary import groups, summarise
from lilo.reports.survival import curves
from lilo.reports.tables import notes, print_rows, print_summary
from lilo.runs.folder import Run, RunFolder

FAILURES, MAX_VIDEOS = 3, 50


def report(
    run: str | Path,
    other: str | Path | None = None,
    *,
    out: str | Path | None = None,
    videos: Sequence[str] = (),
    failures: int | None = None,
    show: bool = False,
) -> Path:
    """Write the report of `run`, with its paired difference from `other`. Returns the page's path.

    It has videos of the episodes that `videos` names and of some `failures`: by default 3, or none if any is named.
    """
    folder = RunFolder(run)
    stored = folder.read()
    filmed = _to_film(stored, videos, (0 if videos else FAILURES) if failures is None else failures)
    summary = summarise(stored.episodes, stored.errors, stored.missing)
    levels, said = sheets.levels(stored, summary), notes(summary)
    tables = [sheets.figure_sheet(level, rows) for level, rows in levels.items() if rows]
    if any(theirs for _, _, theirs in levels["configuration"]):
        tables.insert(1, sheets.published_sheet())
    if show:
        print_summary(summary)
    about = [_conditions(stored)]
    if other is not None:
        second = RunFolder(other).read()
        tables.insert(0, paired := sheets.comparison_sheet(compare(stored, second)))
        about = [f"A is {run}. {_conditions(stored)}", f"B is {other}. {_conditions(second)}"]
        said.append("All tables but the paired one are of A.")
        if show:
            print_rows([[*row[1:], row[0]] for row in paired.rows], f"\nA is {run}, and B is {other}: {paired.title}")
    target = folder.path / "report" if out is None else Path(out).expanduser()
    target.mkdir(parents=True, exist_ok=True)
    pages = Environment(loader=PackageLoader("lilo.reports", "page"), autoescape=True, undefined=StrictUndefined)
    instructions = {name: task.instruction for name, task in stored.settings.tasks.items()}
    page = pages.get_template("report.html").render(
        name=folder.path.resolve().name,
        run=stored,
        summary=summary,
        about=about,
        notes=said,
        sheets=tables,
        curves=curves(stored.episodes),
        videos=[(episode, _film(folder, stored, episode, show)) for episode in filmed],
        data=_timelines(stored) | {"instructions": instructions},
    )
    for name, text in {
        "table.csv": sheets.to_csv(levels, instructions),
        "table.md": sheets.to_markdown(tables, about + said),
        "table.tex": sheets.to_latex(tables, about + said),
        "report.html": page,
    }.items():
        (target / name).write_text(text, "utf-8", newline="")
    return target / "report.html"


def _conditions(run: Run) -> str:
    """What the figures are of, so that a table that is copied elsewhere still says so."""
    options = run.settings.options
    said = [f"Policy {options['policy']}" + ", on the whole task" * options["whole_task"]]
    said += [f"{key} {options[key]}" for key in ("perception", "planner", "seed")]
    said += [f"{key} {options[key]}" for key in ("model", "disturb", "ablate", "replans") if options[key]]
    return "; ".join(said + ["on a robot file's arm"] * ("robot" in options)) + "."


def _to_film(run: Run, names: Sequence[str], failures: int) -> list[Episode]:
    """The failures are spread over the tasks."""
    if failures < 0 or failures + len(names) > MAX_VIDEOS:
        raise InputError(f"Ask for 0 to {MAX_VIDEOS} videos.")
    if "robot" in run.settings.options:
        if names:
            raise InputError("Only LIBERO's episodes can be filmed afterwards. `lilo run` films a robot as it goes.")
        return []
    episodes = {episode.name: episode for episode in run.episodes}
    failed = (each for each in run.episodes if each.attempts and not (each.success and each.strict_success))
    by_task = groups((each for each in failed if each.name not in names), lambda episode: episode.task).values()
    spread = sorted((rank, each.name) for members in by_task for rank, each in enumerate(members))
    chosen = [*dict.fromkeys(names), *(name for _, name in spread[:failures])]
    return [episodes[choose("episode", name, episodes)] for name in chosen]


def _film(folder: RunFolder, run: Run, episode: Episode, show: bool) -> str:
    from lilo.episodes.video import write_video

    task, masked = run.settings.tasks[episode.task], not run.settings.options["whole_task"]
    with TemporaryDirectory() as workshop:
        write_video(task, episode, folder.trajectory(episode), path := Path(workshop, "video.mp4"), show, masked)
        return base64.b64encode(path.read_bytes()).decode()


def _timelines(run: Run) -> dict[str, Any]:
    """Rows in the order that report.js unpacks them. An attempt's texts are indices into `words`."""
    words: dict[str | None, int] = {}

    def index(text: str | None) -> int:
        return words.setdefault(text, len(words))

    episodes: list[list[Any]] = [[each.name, each.task, "error", None, 0, each.error, []] for each in run.errors]
    for each in run.episodes:
        outcome = (
            "failure" if not (each.success and each.strict_success) else "recovered" if each.failures else "success"
        )
        remarks = [each.halted, each.planning and not each.planning.right and each.planning.fault]
        remarks += ["interrupted" * each.interrupted, "fails the strict score" * (each.success > each.strict_success)]
        remarks += [f"injected {fault.kind}: {fault.object}" for fault in each.faults[:3]]
        attempts = [
            [a.position, index(a.skill), a.start, a.contact, a.end, +a.passed, index(a.cause), +a.backtracked]
            for a in each.attempts
        ]
        note = "; ".join(map(str, filter(None, remarks)))
        episodes.append([each.name, each.task, outcome, round(each.progress, 3), each.control_steps, note, attempts])
    return {"episodes": episodes, "words": list(words)}
