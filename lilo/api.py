"""Running and evaluating tasks. The simulator is imported only once the input has been checked."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lilo.display import progress_bar, skill_display
from lilo.errors import InputError
from lilo.library import find_task, find_tasks
from lilo.options import Options
from lilo.orders import many_orders, one_order
from lilo.parallel import run_jobs
from lilo.planners import load_planner
from lilo.policies import check_policy, load_policy
from lilo.records import Episode, RunFolder, Settings, Trajectory, Trial
from lilo.sequences import PLANNED
from lilo.summary import summarise
from lilo.task import Task

MAX_EPISODES = 100_000
MAX_INSTRUCTION = 2000


def plan(task: str | Path, *, order: str | None = None, instruction: str | None = None, **options: Any) -> list[str]:
    """The checked steps that `run` would carry out. `InputError` if the planner finds none."""
    settings = Options(**options)
    trial = prepare(*find_task(task, settings.kinds), order, instruction, settings)
    if trial.planning and trial.planning.problem:
        raise InputError(trial.planning.problem)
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
    check_policy(settings.policy, [])
    trial = prepare(*find_task(task, settings.kinds), order, instruction, settings)
    check_policy(settings.policy, trial.skills)
    folder = _create(out, Settings(settings.described(), {trial.name: trial.task}))
    from lilo.episode import play
    from lilo.video import write_video
    from lilo.world import world_for

    with skill_display(f"{trial.name}, {trial.order}", trial.skills, show and bool(trial.skills)) as listener:
        guide, actor = load_policy(settings.policy)
        simulator, _ = world_for(trial.task)
        with _deferred_interrupt() as interrupted:
            episode, trajectory = play(trial, guide, actor, [listener], interrupted)
            if folder:
                folder.add(episode, trajectory)
                folder.write_summary(summarise([episode]))
    if folder and video:
        write_video(simulator, trajectory.states, folder.path / "video.mp4", show)
    if interrupted():
        raise KeyboardInterrupt
    return episode


def evaluate(
    *tasks: str | Path,
    orders: str | int = "published",
    trials: int = 10,
    workers: int = 1,
    out: str | Path | None = None,
    show: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Run `trials` episodes of each order of each task, and return the summary.

    `orders` is "published" for those that a task lists, "all" valid ones, a number of random ones, or names with
    commas between. `options` are the fields of `Options`. With `out`, each episode is saved as it finishes.
    More than one worker needs the usual `if __name__ == "__main__":` guard.
    """
    if not tasks:
        raise InputError("Name at least one task or suite, such as 'benchmark'.")
    if trials < 1 or workers < 1:
        raise InputError(f"Give at least 1 trial and 1 worker, not {trials} and {workers}.")
    settings = Options(**options)
    found = find_tasks(tasks, settings.kinds)
    if not settings.symbolic:
        _check_planner(settings, orders != "published")
    configurations = [
        (name, task, *order)
        for name, task in found.items()
        for order in (
            many_orders(name, task, str(orders), settings.seed, settings.kinds) if settings.symbolic else {PLANNED: []}
        ).items()
    ]
    if trials * len(configurations) > MAX_EPISODES:
        raise InputError(f"That is over the limit of {MAX_EPISODES} episodes a run. Ask for fewer trials or orders.")
    jobs = [Trial(*each, number, settings) for each in configurations for number in range(trials)]
    check_policy(settings.policy, [skill for *_, steps in configurations for skill in steps])
    folder = _create(out, Settings(settings.described(), found))
    episodes = []
    try:
        with closing(run_jobs(_play, jobs, workers)) as results:
            for episode, trajectory in progress_bar(results, len(jobs), "episodes", show):
                with _deferred_interrupt() as interrupted:
                    episodes.append(episode)
                    if folder:
                        folder.add(episode, trajectory)
                if interrupted():
                    raise KeyboardInterrupt
    finally:
        if folder and episodes:
            folder.write_summary(summarise(episodes))
    return summarise(episodes)


def prepare(name: str, task: Task, order: str | None, instruction: str | None, options: Options) -> Trial:
    """A single trial with its skills. An instruction that gives no plan is bad input."""
    if options.symbolic:
        if instruction is not None:
            raise InputError("The symbolic planner reads goals, not words. Add --planner local or an endpoint's URL.")
        return Trial(name, task, *one_order(name, task, order, options.seed, options.kinds), 0, options)
    if instruction is not None:
        if (
            not instruction.strip()
            or len(instruction) > MAX_INSTRUCTION
            or not " ".join(instruction.split()).isprintable()
        ):
            raise InputError(f"Give an instruction of 1 to {MAX_INSTRUCTION} printable characters.")
        task = task.model_copy(update={"instruction": instruction, "goal": [], "orders": {}})
    _check_planner(options, order is not None)
    from lilo.planning import planned

    trial = planned(Trial(name, task, PLANNED, [], 0, options))
    if instruction is not None and trial.planning and trial.planning.problem:
        raise InputError(trial.planning.problem)
    return trial


def _check_planner(options: Options, ordered: bool) -> None:
    if ordered:
        raise InputError("A language planner chooses the order itself. Leave out --order and --orders.")
    load_planner(options)


def _play(trial: Trial) -> tuple[Episode, Trajectory]:
    from lilo.episode import play
    from lilo.planning import planned

    return play(planned(trial), *load_policy(trial.options.policy))


def _create(out: str | Path | None, settings: Settings) -> RunFolder | None:
    if out is None:
        return None
    folder = RunFolder(Path(out).expanduser())
    folder.create(settings)
    return folder


@contextmanager
def _deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Note a first Ctrl-C instead of raising it, so that work stops where it can be saved. A second one raises."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed.is_set
        return

    def note(*_: object) -> None:
        if pressed.is_set():
            raise KeyboardInterrupt
        pressed.set()

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield pressed.is_set
    finally:
        signal.signal(signal.SIGINT, previous)
