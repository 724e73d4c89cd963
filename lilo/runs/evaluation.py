"""Many episodes, spread over workers, saved as they end."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from lilo.display import console, progress_bar
from lilo.errors import InputError
from lilo.interrupts import deferred_interrupt
from lilo.options import MAX_SECONDS, TIMEOUT, Options
from lilo.paths import OWN_POOL, SHIPPED
from lilo.records import Episode, Trial, Unscored
from lilo.reports.summary import summarise
from lilo.runs import jobs
from lilo.runs.folder import RunFolder, describe
from lilo.runs.parallel import WorkerDied, open_workers
from lilo.runs.provenance import checkpoint_of, own_code, taught_files
from lilo.tasks.library import find_tasks
from lilo.tasks.names import PLANNED
from lilo.tasks.orders import many_orders
from robots.interface import RobotFault

MAX_EPISODES = 100_000
_SENT = "sent-checkpoint"  # its name on a cluster's nodes


def evaluate(
    *tasks: str | Path,
    orders: str | int = "published",
    trials: int = 10,
    workers: int | None = 1,
    ray: str | None = None,
    isolate: bool = False,
    timeout: float = TIMEOUT,
    out: str | Path | None = None,
    show: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Run `trials` episodes of each order of each task, and return the summary.

    `orders` is "published" for those that a task lists, "all" valid ones, a number of random ones, or names with
    commas between. `options` are the fields of `Options`. With `out`, each episode is saved as it ends, and the same
    call resumes. `workers=None` is one per core, here or on `ray`. A lone worker is this process, unless `isolate`.
    Other processes need the usual `if __name__ == "__main__":` guard.
    """
    if not 0 < timeout <= MAX_SECONDS:
        raise InputError(f"Give a time-out above 0 and up to {MAX_SECONDS} seconds, not {timeout}.")
    settings = sent = Options(**options)
    configurations, files = _configurations(tasks, str(orders), trials, settings), own_code(settings)
    if ray and (checkpoint := checkpoint_of(settings.policy)) and checkpoint != SHIPPED:
        sent, files = replace(settings, policy=_SENT), files | {_SENT: checkpoint}
    files |= {OWN_POOL.name: OWN_POOL} if taught_files() else {}
    attended = bool(settings.setup and settings.setup.attended)
    if settings.setup:
        if ray or (workers or 1) > 1:
            raise InputError(
                "A robot file is one robot, which runs one episode at a time. Leave out --workers and --ray."
            )
        workers, isolate = 1, False
    with ExitStack() as stack:
        pool = stack.enter_context(open_workers(workers, ray, isolate, files))
        # LIBERO's suites are scored whole: there, a step with no demonstration is a failure and not bad input.
        skills = {str(each): each for trial in configurations if not trial.task.initial_states for each in trial.skills}
        policy_hash, versions = pool.call(jobs.check, sent, list(skills.values()))
        described = describe(configurations, policy_hash, versions, trials)
        folder = None if out is None else stack.enter_context(RunFolder(out).writing(described, resume=True))
        episodes, errors = folder.read().episodes if folder else list[Episode](), list[Unscored]()
        done, total = {episode.key for episode in episodes}, trials * len(configurations)
        owed = [
            replace(trial, number=number, options=sent)
            for trial in configurations
            for number in range(trials)
            if (trial.name, trial.order, number) not in done
        ]
        if show and done:
            console.print(f"Resuming: {len(done)} of {total} episodes are done.")
        work = partial(jobs.score, timeout=timeout, expected=versions, expendable=bool(pool.deaths))
        try:
            for trial, future in progress_bar(pool.run(work, owed), len(owed), "episodes", show and not attended):
                with deferred_interrupt() as interrupted:
                    try:
                        record, trajectory = future.result()
                    except WorkerDied as death:
                        record, trajectory = Unscored(**dict(trial.label), error=str(death)), None
                    if folder:
                        folder.add(record, trajectory)
                    if isinstance(record, Episode):
                        episodes.append(record)
                    else:
                        errors.append(record)
                        if show:
                            console.print(f"Error in {record.name}: {record.error}", style="red", soft_wrap=True)
                cause = record.error if isinstance(record, Unscored) else None
                if interrupted() or cause == jobs.INTERRUPTED:
                    raise KeyboardInterrupt
                if cause and attended:
                    raise RobotFault(f"{cause} The same --out takes the evaluation up again.")
        finally:
            summary = summarise(episodes, errors, total - len(episodes) - len(errors))
            if folder:
                folder.write_summary(summary)
    return summary


def _configurations(tasks: Sequence[str | Path], orders: str, trials: int, options: Options) -> list[Trial]:
    """The first trial of each order of each task."""
    if not tasks:
        raise InputError("Name at least one task or suite, such as 'benchmark'.")
    if trials < 1:
        raise InputError(f"Give at least 1 trial, not {trials}.")
    if not options.symbolic and orders != "published":
        raise InputError("A language planner chooses the order itself. Leave out --orders.")
    configurations = []
    for name, task in find_tasks(tasks, options.kinds).items():
        named = many_orders(name, task, orders, options.seed, options.kinds) if options.symbolic else {PLANNED: []}
        configurations += [Trial(name, task, order, skills, 0, options) for order, skills in named.items()]
    if trials * len(configurations) > MAX_EPISODES:
        raise InputError(f"That is over the limit of {MAX_EPISODES} episodes a run. Ask for fewer trials or orders.")
    return configurations
