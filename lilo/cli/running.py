"""The commands that plan, run and evaluate tasks, and report on them."""

import inspect
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from lilo.cli.shared import SKILL_HELP, PolicyOption, RayOption, SeedOption, TaskArgument, WorkersOption
from lilo.display import console, progress_bar, say, table
from lilo.errors import InputError
from lilo.options import ABLATIONS, DISTURBANCES, TIMEOUT, Options

if TYPE_CHECKING:
    from lilo.records import Trial

TasksArgument = Annotated[list[str], Argument(help="Tasks or suites that `lilo tasks` lists, or YAML or .bddl files.")]
OrderOption = Annotated[str | None, Option(help="One of the task's orders, or random.", show_default="its first")]
InstructionOption = Annotated[str | None, Option(help="What to do in the task's scene. It needs a --planner.")]
_NEW_FOLDER: dict[str, Any] = {"file_okay": False, "show_default": "a new one in runs/"}
_ABLATIONS = " ".join(f"{name}: {meaning}." for name, meaning in ABLATIONS.items())
_PLANNING = {
    "planner": Annotated[str, Option(help="symbolic, local, endpoint, an endpoint's base URL, or module:object.")],
    "model": Annotated[str | None, Option(help="The planner's language model.", show_default="OPENAI_MODEL")],
    "api_key": Annotated[str | None, Option(help="The endpoint's key.", show_default="OPENAI_API_KEY")],
    "planner_timeout": Annotated[float, Option(help="The seconds that the endpoint may take over an answer.")],
    "picture": Annotated[bool, Option("--picture", help="Show the planner a picture of the scene.")],
    "implied": Annotated[bool, Option("--implied", help="Let the planner choose things that the words leave open.")],
    "skills": Annotated[list[str], Option("--skill", help=SKILL_HELP)],
    "seed": SeedOption,
}
_ACTING = {
    "policy": PolicyOption,
    "robot": Annotated[str, Option(help="libero, or a robot file.")],
    "whole_task": Annotated[bool, Option("--whole-task", help="The policy does it all: no reaching or recovery.")],
    "max_steps": Annotated[int | None, Option(help="A whole-task policy's limit.", show_default="200 a skill")],
    "perception": Annotated[str, Option(help="oracle: true poses and masks. rgbd: cameras alone. Or a file.")],
    "disturb": Annotated[str | None, Option(help=f"Inject faults: {', '.join(DISTURBANCES)}.")],
    "ablate": Annotated[str | None, Option(help=_ABLATIONS)],
    "replans": Annotated[int, Option(help="How often to ask for a new plan once a skill has spent its attempts.")],
}


def _taking(shared: dict[str, Any]) -> Callable[[Any], Any]:
    """Spell a command's `**options` out for Typer, with the defaults of `Options`."""

    def spell_out(command: Any) -> Any:
        *own, _ = inspect.signature(command).parameters.values()
        added = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=getattr(Options, name), annotation=kind)
            for name, kind in shared.items()
        )
        command.__signature__ = inspect.Signature([*own, *added])
        return command

    return spell_out


@_taking(_PLANNING)
def plan(
    tasks: TasksArgument, order: OrderOption = None, instruction: InstructionOption = None, **options: Any
) -> None:
    from lilo import api
    from lilo.tasks.library import find_tasks

    settings = Options(**options)
    found = find_tasks(tasks, settings.kinds)
    if instruction is not None and len(found) > 1:
        raise InputError("An instruction is about one scene. Name one task.")
    records = []
    for name, task in progress_bar(found.items(), len(found), "plans"):
        trial = api.prepare(name, task, order, instruction, settings)
        _print_plan(trial)
        records += [trial.planning] if trial.planning else []
    if records and instruction is None:
        right, at_once = sum(each.right for each in records), sum(each.right_at_once for each in records)
        console.print(f"Plans that meet the goal: {right} of {len(records)}; at the first answer: {at_once}.")


@_taking(_ACTING | _PLANNING)
def run(
    task: TaskArgument,
    order: OrderOption = None,
    instruction: InstructionOption = None,
    out: Annotated[Path | None, Option(help="The folder to save to.", **_NEW_FOLDER)] = None,
    video: Annotated[bool, Option(help="Save a video of the episode.")] = True,
    **options: Any,
) -> None:
    from lilo.policies.beside import shipped_model_beside

    out = out or _new_folder()
    # A real arm must not wait for its policy, and a process that has torch has nothing to gain.
    hurry = (options["policy"], options["robot"]) == ("stella", "libero") and "torch" not in sys.modules
    with shipped_model_beside() if hurry else nullcontext():
        from lilo import api

        episode = api.run(task, order=order, instruction=instruction, out=out, video=video, show=True, **options)
    if episode.planning and not episode.planning.right:
        say(episode.planning.fault)
    verdict = {True: "success", False: "failure"}
    if errors := episode.approach_errors:
        console.print(f"Reaches: {len(errors)}. The worst ended {1000 * max(errors):.2f} mm from its approach pose.")
    say(
        f"Strict score: {verdict[episode.strict_success]}. Published score: {verdict[episode.success]}, "
        f"progress {episode.progress:.0%}.\n{episode.control_steps} steps in {episode.seconds:.1f} s. Saved in {out}"
    )
    raise typer.Exit(0 if episode.strict_success else 1)


@_taking(_ACTING | _PLANNING)
def evaluate(
    tasks: TasksArgument,
    orders: Annotated[str, Option(help="published, all, a number of random ones, or names.")] = "published",
    trials: Annotated[int, Option(help="Episodes for each order.")] = 10,
    workers: WorkersOption = None,
    ray: RayOption = None,
    timeout: Annotated[float, Option(help="The seconds that an episode may take.")] = TIMEOUT,
    out: Annotated[Path | None, Option(help="The folder to save to. The same command resumes.", **_NEW_FOLDER)] = None,
    **options: Any,
) -> None:
    from lilo.reports.tables import print_summary
    from lilo.runs import evaluation

    out = out or _new_folder()
    how: dict[str, Any] = {"workers": workers, "ray": ray, "isolate": True, "timeout": timeout, "show": True}
    summary = evaluation.evaluate(*tasks, orders=orders, trials=trials, out=out, **how, **options)
    print_summary(summary)
    shown = Options(**options).described()
    say(f"Policy: {shown['policy']}. Perception: {shown['perception']}. Saved in {out}")
    if errors := summary["errors"]:
        raise InputError(f"Episodes with an error: {errors}. See {out}/errors.jsonl. The same --out runs them again.")


def _print_plan(trial: "Trial") -> None:
    from lilo.tasks.orders import orderings

    say(f"{trial.name}, {trial.order}")
    steps = table("", "skill")
    for number, skill in enumerate(trial.skills, 1):
        steps.add_row(str(number), str(skill))
    if trial.skills:
        console.print(steps)
    if trial.planning is None:
        try:
            console.print(f"Valid orders: {orderings(trial.name, trial.task, trial.options.kinds).count:,}")
        except InputError:  # the task's orders have been checked, so only the counting can fail
            console.print("Valid orders: too entangled to count")
    elif not trial.planning.right:
        say(trial.planning.fault, end="\n\n")


def _new_folder() -> Path:
    stamp = time.strftime("%Y-%m-%d-%H%M%S")
    return Path("runs") / f"{stamp}-{secrets.token_hex(2)}"
