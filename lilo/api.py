"""Planning and running one task. The simulator is imported only once the input has been checked."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lilo.board import skill_display
from lilo.errors import InputError
from lilo.interrupts import deferred_interrupt
from lilo.options import Options
from lilo.records import Episode, Trial
from lilo.reports.summary import summarise
from lilo.runs import jobs
from lilo.runs.folder import RunFolder, describe
from lilo.tasks.library import find_task
from lilo.tasks.names import PLANNED
from lilo.tasks.task import MAX_SENTENCE, Task


def plan(task: str | Path, *, order: str | None = None, instruction: str | None = None, **options: Any) -> list[str]:
    """The checked steps that `run` would carry out. `InputError` if the planner finds none."""
    settings = Options(**options)
    trial = prepare(*find_task(task, settings.kinds), order, instruction, settings)
    if trial.unplanned:
        raise InputError(trial.unplanned)
    return list(map(str, trial.skills))


def run(
    task: str | Path,
    *,
    order: str | None = None,
    instruction: str | None = None,
    out: str | Path | None = None,
    video: bool = True,
    show: bool = False,
    **options: Any,
) -> Episode:
    """Run one episode: in the task's first order, a named one or a "random" one, or as a planner reads an instruction.

    `options` are the fields of `Options`. With `out`, the record and a video are saved there, even after Ctrl-C.
    `show` turns on the live display.
    """
    settings = Options(**options)
    found = find_task(task, settings.kinds)
    jobs.check(settings, [])  # before a planner is asked
    trial = prepare(*found, order, instruction, settings)
    provenance = jobs.check(settings, trial.skills)
    with ExitStack() as stack:
        folder = None if out is None else stack.enter_context(RunFolder(out).writing(describe([trial], *provenance)))
        if settings.setup:
            from lilo.rigs import run as rig_run

            return rig_run.run(trial, folder, video, show)
        from lilo.episodes.video import write_video
        from lilo.episodes.world import world_for

        with skill_display(f"{trial.name}, {trial.order}", trial.skills, show and bool(trial.skills)) as listener:
            world_for(trial.task)  # Ctrl-C is at once until there is something to save
            with deferred_interrupt() as interrupted:
                episode, trajectory = jobs.play(trial, [listener], interrupted)
                if folder:
                    folder.add(episode, trajectory)
                    folder.write_summary(summarise([episode]))
    if folder and video:
        write_video(trial.task, episode, trajectory, folder.path / "video.mp4", show, not settings.whole_task)
    if interrupted():
        raise KeyboardInterrupt
    return episode


def prepare(name: str, task: Task, order: str | None, instruction: str | None, options: Options) -> Trial:
    """A single trial with its skills. An instruction that gives no plan is bad input."""
    if options.symbolic:
        if instruction is not None:
            raise InputError("The symbolic planner reads goals, not words. Add --planner local or an endpoint's URL.")
        return Trial.first(name, task, options, order)
    if instruction is not None:
        if (
            not instruction.strip()
            or len(instruction) > MAX_SENTENCE
            or not " ".join(instruction.split()).isprintable()
        ):
            raise InputError(f"Give an instruction of 1 to {MAX_SENTENCE} printable characters.")
        task = task.model_copy(update={"instruction": instruction, "goal": [], "orders": {}, "instructions": {}})
    if order is not None:
        raise InputError("A language planner chooses the order itself. Leave out --order.")
    from lilo.episodes.planning import planned

    trial = planned(Trial(name, task, PLANNED, [], 0, options))
    if instruction is not None and trial.unplanned:
        raise InputError(trial.unplanned)
    return trial
