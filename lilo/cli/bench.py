"""`lilo bench`: how fast each part is, against what it replaces."""

from collections.abc import Iterable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lilo.cli.shared import PolicyOption, SeedOption
from lilo.display import console, say, table
from lilo.errors import InputError, choose

if TYPE_CHECKING:
    from lilo.bench.rows import Row
    from lilo.options import Options

# Each part's function, within `lilo.bench`. The first take tasks, and the others make their own inputs.
_OF_TASKS = {"episodes": "episodes:rows", "perception": "episodes:perception_rows", "start": "start:rows"}
_OTHERS = {name: f"{name}:rows" for name in ("tasks", "reading", "planning", "runs", "pool", "training", "serving")}
PARTS = _OF_TASKS | _OTHERS


def bench(
    tasks: Annotated[list[str] | None, Argument(help="Tasks or suites.", show_default="benchmark")] = None,
    part: Annotated[
        list[str] | None, Option(help=f"{', '.join(PARTS)}.", show_default="episodes if tasks are named, or else all")
    ] = None,
    policy: PolicyOption = "stella",
    seed: SeedOption = 0,
    model: Annotated[str | None, Option(help="Time only the policy, at this size: small or 4b.")] = None,
    robot: Annotated[str | None, Option(help="Time this robot file's 30 Hz loop instead.")] = None,
    perception: Annotated[str, Option(help="For --robot.")] = "rgbd",
) -> None:
    from lilo.options import Options

    if model:
        choose("model size", model, ["small", "4b"])
        _show(f"The {model} model", resolve_name("lilo.bench.serving:step_rows")(model))
    elif robot:
        _bench_loop(tasks, Options(policy=policy, robot=robot, perception=perception, seed=seed))
    else:
        parts = [choose("part", each, PARTS) for each in part or (["episodes"] if tasks else PARTS)]
        _bench_parts(parts, tasks or ["benchmark"], Options(policy=policy, seed=seed))


def _bench_parts(parts: list[str], tasks: list[str], options: "Options") -> None:
    from lilo.runs import jobs
    from lilo.tasks.library import find_tasks
    from lilo.tasks.orders import one_order

    found = find_tasks(tasks)
    jobs.check(options, [each for name, task in found.items() for each in one_order(name, task, None, options.seed)[1]])
    for part in parts:
        rows = resolve_name(f"lilo.bench.{PARTS[part]}")
        _show(part, rows(found, options) if part in _OF_TASKS else rows(options.seed))


def _show(title: str, rows: "Iterable[Row | str]") -> None:
    """Each row as it is measured. One that is text is a note."""
    from rich.live import Live

    report, notes = table(title, "ms", "against", "its ms", "ratio"), []
    with Live(report, console=console, auto_refresh=False) as live:
        live.refresh()
        for row in rows:
            if isinstance(row, str):
                notes.append(row)
            else:
                ratio = f"{row.ours / row.other:.2f}" if row.ours > row.other else f"1/{row.other / row.ours:.2f}"
                report.add_row(row.what, f"{1e3 * row.ours:.2f}", row.against, f"{1e3 * row.other:.2f}", ratio)
                live.refresh()
    say("\n".join(["", *notes, ""]))


def _bench_loop(tasks: list[str] | None, options: "Options") -> None:
    import numpy as np

    from lilo.records import Trial
    from lilo.runs import jobs
    from lilo.tasks.library import find_tasks
    from lilo.tasks.orders import many_orders

    if not (tasks and options.setup):
        raise InputError("Name a task for the robot to do, and a robot file.")
    trials = [
        Trial(name, task, order, skills, 0, options)
        for name, task in find_tasks(tasks).items()
        for order, skills in many_orders(name, task, "published", options.seed, options.kinds).items()
    ]
    jobs.check(options, [skill for trial in trials for skill in trial.skills])
    from lilo.bench.loop import time_loop

    timing = time_loop(trials)
    middle, high, worst = 1000 * np.percentile(timing.latencies, [50, 99, 100])
    console.print(f"Ticks missed while the policy acted: {timing.missed:.2%} of {timing.due:.0f}")
    console.print(
        f"Observation to command, over {len(timing.latencies)} chunks: "
        f"median {middle:.1f} ms, 99th percentile {high:.1f} ms, worst {worst:.1f} ms"
    )
