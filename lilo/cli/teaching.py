"""The commands that record the teacher."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lilo.cli.shared import PolicyOption, RayOption, SeedOption, SkillsOption, WorkersOption
from lilo.display import console, progress_bar, say
from lilo.errors import InputError
from lilo.options import Options
from lilo.paths import OWN_POOL


def teach(
    task: Annotated[str, Argument(help="A task whose scene has the new object or skill.")],
    steps: Annotated[
        list[str] | None, Argument(help='Its steps to record, such as "pick cookies_1".', show_default="those missing")
    ] = None,
    policy: PolicyOption = "stella",
    skills: SkillsOption = None,
    seed: SeedOption = 0,
    recording: Annotated[Path | None, Option("--from", help="A take of the step.", show_default="the teacher")] = None,
    reference: Annotated[
        tuple[float, float, float, float], Option(help="X Y Z YAW of the step's frame in that take, in SI units.")
    ] = (0, 0, 0, 0),
) -> None:
    options = Options(policy=policy, skills=skills or (), seed=seed)
    from lilo.learning import teaching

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


def collect(
    out: Annotated[Path, Option(file_okay=False, help="The folder to record to or resume.")] = Path("data"),
    shards: Annotated[int, Option(min=1, max=10_000, help="Scenes to build; 33 go once over the drills.")] = 33,
    rounds: Annotated[int, Option(min=1, max=1000, help="Random layouts for each skill in a scene.")] = 12,
    seed: SeedOption = 0,
    workers: WorkersOption = None,
    ray: RayOption = None,
) -> None:
    from lilo.learning import collection

    recorded = collection.collect(out, shards, rounds, seed, workers, ray)
    say(f"Shards in {out}: {len(list(progress_bar(recorded, shards, 'shards')))}")
