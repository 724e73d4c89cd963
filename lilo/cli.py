"""The `lilo` command. Exit status: 0 done, 1 the task of `lilo run` failed, 2 bad input or set-up."""

import secrets
import sys
import time
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer import Argument, Option

from lilo import api, stella_commands
from lilo.display import console, progress_bar, summary_table, table
from lilo.errors import InputError, choose, unknown
from lilo.library import BUILT_IN, SUITES, find_task, find_tasks
from lilo.orders import one_order, orderings
from lilo.parallel import default_workers
from lilo.plugins import load_kinds
from lilo.policies import check_policy
from robots.interface import SetupError
from skills.policy import PolicyError
from stella.errors import StellaError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, help="Long tasks from linked atomic skills.")
app.add_typer(stella_commands.app)

PolicyOption = Annotated[str, Option(help="stella, teacher, a checkpoint folder, ws://host:port, or module:object.")]
PerceptionOption = Annotated[str, Option(help="oracle: the simulator's true poses and masks.")]
DisturbOption = Annotated[str | None, Option(help="Inject one fault an episode: drop, nudge, undo or pose-noise.")]
ReplansOption = Annotated[int, Option(help="How often to ask for a new plan once a skill has spent its attempts.")]
SkillsOption = Annotated[list[str] | None, Option("--skill", help="A kind of skill of your own, as module:object.")]
AblateOption = Annotated[str | None, Option(help="recovery: one attempt only. backtracking: naive retries.")]
TaskArgument = Annotated[str, Argument(help="A built-in task, a YAML task file or a .bddl file.")]
OrderOption = Annotated[str | None, Option(help="One of the task's orders, or random.", show_default="its first")]
SeedOption = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
RunOption = Annotated[Path | None, Option(help="The folder to save to.", show_default="a new one in runs/")]
WorkersOption = Annotated[int | None, Option(min=1, max=256, help="Processes.", show_default="one per core")]


@app.command("tasks")
def list_tasks(suite: Annotated[str | None, Argument(help="A suite.", show_default="lilo's own tasks")] = None) -> None:
    """List the built-in tasks and suites."""
    listing = table("task", "skills", "orders")
    listing.columns[0].overflow = "fold"
    for name, task in find_tasks([choose("suite", suite, SUITES)] if suite else BUILT_IN).items():
        listing.add_row(name, str(len(next(iter(task.orders.values())))), ", ".join(task.orders))
    console.print(listing, f"Suites: {', '.join(SUITES)}")


@app.command()
def plan(task: TaskArgument, order: OrderOption = None, own: SkillsOption = None, seed: SeedOption = 0) -> None:
    """Check a task and print one order of its skills, without running it."""
    kinds = load_kinds(own or ())
    name, definition = find_task(task, kinds)
    order, skills = one_order(name, definition, order, seed, kinds)
    steps = table("", "skill", title=f"{name}, {order}")
    for number, skill in enumerate(skills, 1):
        steps.add_row(str(number), str(skill))
    console.print(steps, f"Valid orders: {orderings(name, definition, kinds).count:,}")


@app.command()
def run(
    task: TaskArgument,
    order: OrderOption = None,
    policy: PolicyOption = "stella",
    perception: PerceptionOption = "oracle",
    disturb: DisturbOption = None,
    ablate: AblateOption = None,
    replans: ReplansOption = 0,
    own: SkillsOption = None,
    seed: SeedOption = 0,
    out: RunOption = None,
    video: Annotated[bool, Option(help="Save a video of the episode.")] = True,
) -> None:
    """Run one episode, with a live display."""
    out = out or _new_folder()
    episode = api.run(
        task,
        order=order,
        policy=policy,
        perception=perception,
        disturb=disturb,
        ablate=ablate,
        replans=replans,
        skills=own or (),
        seed=seed,
        out=out,
        video=video,
        show=True,
    )
    verdict = {True: "success", False: "failure"}
    console.print(
        f"Strict score: {verdict[episode.strict_success]}. Published score: {verdict[episode.success]}, "
        f"progress {episode.progress:.0%}.\n{episode.control_steps} steps in {episode.seconds:.1f} s. Saved in {out}",
        soft_wrap=True,
    )
    raise typer.Exit(0 if episode.strict_success else 1)


@app.command("eval")
def evaluate(
    tasks: Annotated[list[str], Argument(help="Built-in tasks, suites, YAML task files or .bddl files.")],
    orders: Annotated[str, Option(help="published, all, a number of random ones, or names.")] = "published",
    trials: Annotated[int, Option(help="Episodes for each order.")] = 10,
    workers: WorkersOption = None,
    policy: PolicyOption = "stella",
    perception: PerceptionOption = "oracle",
    disturb: DisturbOption = None,
    ablate: AblateOption = None,
    replans: ReplansOption = 0,
    own: SkillsOption = None,
    seed: SeedOption = 0,
    out: RunOption = None,
) -> None:
    """Measure success rate (SR) and average progress (AP)."""
    out = out or _new_folder()
    summary = api.evaluate(
        *tasks,
        orders=orders,
        trials=trials,
        policy=policy,
        perception=perception,
        disturb=disturb,
        ablate=ablate,
        replans=replans,
        skills=own or (),
        seed=seed,
        workers=workers or default_workers(),
        out=out,
        show=True,
    )
    console.print(summary_table(summary))
    touches = f"{summary['touching_reaches']} of {summary['reaches']} reaches touched something"
    console.print(f"Policy: {policy}. Perception: {perception}. {touches}.\nSaved in {out}", soft_wrap=True)


@app.command()
def export(
    run: Annotated[Path, Argument(help="The folder of a run or an evaluation.")],
    out: Annotated[Path, Option(help="The file to write.")],
    format: Annotated[str, Option(help="libero-hdf5.")] = "libero-hdf5",
) -> None:
    """Write a run's episodes in a form that stock LIBERO can replay."""
    choose("format", format, ["libero-hdf5"])
    from lilo.export import export_hdf5

    console.print(f"Episodes written to {out}: {export_hdf5(run, out)}", soft_wrap=True)


@app.command()
def collect(
    out: Annotated[Path, Option(help="The folder to record to. The same command resumes.")] = Path("data"),
    shards: Annotated[int, Option(min=1, max=10_000, help="Scenes to build; five cover every skill.")] = 30,
    rounds: Annotated[int, Option(min=1, max=1000, help="Random layouts for each skill in a scene.")] = 12,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
) -> None:
    """Record the teacher doing atomic skills in random layouts."""
    from lilo import collection

    recorded = collection.collect(out, shards, rounds, seed, workers or default_workers())
    console.print(f"Shards in {out}: {len(list(progress_bar(recorded, shards, 'shards')))}", soft_wrap=True)


@app.command()
def bench(
    tasks: Annotated[list[str] | None, Argument(help="Tasks or suites.", show_default="benchmark")] = None,
    policy: PolicyOption = "stella",
    seed: SeedOption = 0,
    model: stella_commands.ShapeOption = None,
) -> None:
    """Time a step, a reset and a whole episode, side by side with stock LIBERO."""
    if model:
        stella_commands.bench_model(model)
        return
    found = find_tasks(tasks or ["benchmark"])
    check_policy(policy, [skill for name, task in found.items() for skill in one_order(name, task, None, seed)[1]])
    from lilo import bench

    timings = list(progress_bar(bench.bench(found, policy, seed), len(found), "tasks"))
    for title, unit, scale, pairs in (
        ("A control step, no cameras", "ms", 1e3, [timing.step for timing in timings]),
        ("A reset", "ms", 1e3, [timing.reset for timing in timings]),
        (f"An episode ({policy}), against as many stock steps with cameras", "s", 1, [t.episode for t in timings]),
    ):
        report = table("task", f"lilo, {unit}", f"stock, {unit}", "times faster")
        for timing, (ours, theirs) in zip(timings, pairs, strict=True):
            report.add_row(timing.task, f"{scale * ours:.2f}", f"{scale * theirs:.2f}", f"{theirs / ours:.1f}")
        console.print(title, report)
    console.print(f"A worker's peak memory: {timings[-1].worker_bytes / 1e9:.2f} GB")


def _new_folder() -> Path:
    stamp = time.strftime("%Y-%m-%d-%H%M%S")
    return Path("runs") / f"{stamp}-{secrets.token_hex(2)}"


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
    except (InputError, SetupError, PolicyError, StellaError, OSError) as error:
        _fail(str(error))
