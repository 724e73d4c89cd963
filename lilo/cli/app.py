"""The `lilo` command. Exit status: 0 done, 1 the task of `lilo run` failed, 2 bad input or set-up."""

import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer import Argument, Option

from lilo.cli import bench, models, robots, running, seeing
from lilo.cli.shared import PolicyOption, RayOption, SeedOption, WorkersOption
from lilo.display import console, progress_bar, table
from lilo.errors import InputError, choose, unknown
from lilo.options import Options
from lilo.runs.provenance import OWN_POOL
from lilo.tasks.library import BUILT_IN, SUITES, find_tasks
from perception.errors import PerceptionError
from robots.interface import RobotFault, SetupError, Unstable
from skills.policy import PolicyError
from stella.errors import StellaError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, help="Long tasks from linked atomic skills.")
app.add_typer(running.app)
app.add_typer(seeing.app)
app.add_typer(models.app)
app.add_typer(robots.app)
app.command(help="Time a step, a reset and a whole episode, side by side with stock LIBERO.")(bench.bench)


@app.command("tasks")
def list_tasks(suite: Annotated[str | None, Argument(help="A suite.", show_default="lilo's own tasks")] = None) -> None:
    """List the built-in tasks and suites."""
    listing = table("task", "skills", "orders")
    listing.columns[0].overflow = "fold"
    for name, task in find_tasks([choose("suite", suite, SUITES)] if suite else BUILT_IN).items():
        listing.add_row(name, str(len(next(iter(task.orders.values())))), ", ".join(task.orders))
    console.print(listing, f"Suites: {', '.join(SUITES)}")


@app.command()
def export(
    run: Annotated[Path, Argument(help="The folder of a run or an evaluation.")],
    out: Annotated[Path, Option(help="The file to write.")],
    format: Annotated[str, Option(help="libero-hdf5.")] = "libero-hdf5",
) -> None:
    """Write a run's episodes in a form that stock LIBERO can replay."""
    choose("format", format, ["libero-hdf5"])
    from lilo.runs.export import export_hdf5

    console.print(f"Episodes written to {out}: {export_hdf5(run, out)}", soft_wrap=True)


@app.command()
def collect(
    out: Annotated[Path, Option(help="The folder to record to. The same command resumes.")] = Path("data"),
    shards: Annotated[int, Option(min=1, max=10_000, help="Scenes to build; 33 go once over the drills.")] = 33,
    rounds: Annotated[int, Option(min=1, max=1000, help="Random layouts for each skill in a scene.")] = 12,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    ray: RayOption = None,
) -> None:
    """Record the teacher doing atomic skills in random layouts."""
    from lilo.learning import collection

    recorded = collection.collect(out, shards, rounds, seed, workers, ray)
    console.print(f"Shards in {out}: {len(list(progress_bar(recorded, shards, 'shards')))}", soft_wrap=True)


@app.command()
def teach(
    task: Annotated[str, Argument(help="A task whose scene has the new object or skill.")],
    steps: Annotated[
        list[str] | None, Argument(help='Its steps to record, such as "pick cookies_1".', show_default="those missing")
    ] = None,
    policy: PolicyOption = "stella",
    skills: Annotated[list[str] | None, Option("--skill", help="A kind of skill of your own.")] = None,
    seed: SeedOption = 0,
    recording: Annotated[Path | None, Option("--from", help="A take of the step.", show_default="the teacher")] = None,
    reference: Annotated[
        tuple[float, float, float, float], Option(help="X Y Z YAW of the step's frame in that take, in SI units.")
    ] = (0, 0, 0, 0),
) -> None:
    """Add one demonstration of each new step to ./lilo-pool. Runs from this folder use it, with no training."""
    from lilo.learning import teaching

    options = Options(policy=policy, skills=skills or (), seed=seed)
    if recording:
        taught = [teaching.teach_recorded(task, steps or [], recording, reference, options)]
    elif any(reference):
        raise InputError("--reference is about a recording. Name one with --from.")
    else:
        taught = teaching.teach(task, steps or [], options)
    for demonstration in taught:
        console.print(f"Added to {OWN_POOL}: {demonstration.instruction}")
    if not taught:
        console.print("The policy has a demonstration for every step. To add another, name the step.")


def _usage_message(error: Any) -> str:
    context = getattr(error, "ctx", None)
    if context and hasattr(error, "possibilities"):
        options = [name for parameter in context.command.params for name in parameter.opts if name.startswith("-")]
        return str(unknown("option", error.option_name, [*options, "--help"]))
    return f"{error.format_message()} See `{context.command_path if context else 'lilo'} --help`."


def _fail(message: str) -> NoReturn:
    print("lilo:", *message.splitlines(), file=sys.stderr)
    sys.exit(2)


def main() -> None:
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="lilo", standalone_mode=False))
    except typer.TyperException as error:
        _fail(_usage_message(error))
    except (InputError, SetupError, RobotFault, Unstable, PolicyError, PerceptionError, StellaError) as error:
        _fail(str(error))
    except OSError as error:
        unusable = f"Cannot use {error.filename} ({error.strerror}). Check the path and its permissions."
        _fail(unusable if error.filename else str(error))
