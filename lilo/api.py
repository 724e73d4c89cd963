"""Running and evaluating tasks. The simulator is imported only once the input has been checked."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lilo.display import progress_bar, skill_display
from lilo.errors import InputError, choose, unknown
from lilo.library import find_tasks
from lilo.parallel import run_jobs
from lilo.policies import check_policy, load_policy
from lilo.records import Episode, RunFolder, Settings, Trajectory, Trial, summarise
from lilo.task import Task
from skills.policy import Policy

PERCEPTIONS = ["oracle"]
MAX_TRIALS = 10_000


def run(
    task: str | Path,
    *,
    order: str | None = None,
    policy: str | Policy = "stella",
    perception: str = "oracle",
    seed: int = 0,
    out: str | Path | None = None,
    video: bool = True,
    show: bool = False,
) -> Episode:
    """Run one episode, by default in the task's first order.

    With `out`, the record and a video are saved there, even after Ctrl-C. `show` turns on the live display.
    """
    tasks = find_tasks([task])
    if len(tasks) > 1:
        raise InputError(f"{task} is a suite. Evaluate it, or run one of its tasks: {', '.join(tasks)}.")
    ((name, definition),) = tasks.items()
    trial = Trial(name, definition, order or next(iter(definition.orders)), 0, seed)
    skills = definition.skills(trial.order)
    folder = _prepare(tasks, policy, perception, seed, out)
    from lilo.episode import play, world_for
    from lilo.video import write_video

    with skill_display(f"{name}, {trial.order}", skills, show) as listener:
        guide, actor = load_policy(policy)
        simulator, _ = world_for(definition)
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
    orders: str = "published",
    trials: int = 10,
    policy: str | Policy = "stella",
    perception: str = "oracle",
    seed: int = 0,
    workers: int = 1,
    out: str | Path | None = None,
    show: bool = False,
) -> dict[str, Any]:
    """Run `trials` episodes of each order of each task, and return the summary.

    `orders` is "published" for every order that a task lists, or names with commas between. With `out`, each
    episode is saved as it finishes. More than one worker needs the usual `if __name__ == "__main__":` guard.
    """
    if not tasks:
        raise InputError("Name at least one task or suite, such as 'benchmark'.")
    if not 1 <= trials <= MAX_TRIALS or workers < 1:
        raise InputError(f"Give 1 to {MAX_TRIALS} trials and at least 1 worker, not {trials} and {workers}.")
    found = find_tasks(tasks)
    jobs = [
        Trial(name, task, order, number, seed)
        for name, task in found.items()
        for order in _orders(name, task, orders)
        for number in range(trials)
    ]
    folder = _prepare(found, policy, perception, seed, out)
    episodes = []
    try:
        with closing(run_jobs(partial(_play, policy), jobs, workers)) as results:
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


def _play(policy: str | Policy, trial: Trial) -> tuple[Episode, Trajectory]:
    from lilo.episode import play

    return play(trial, *load_policy(policy))


def _orders(name: str, task: Task, wanted: str) -> Sequence[str]:
    if wanted == "published":
        return list(task.orders)
    orders = list(dict.fromkeys(order.strip() for order in wanted.split(",")))
    for order in orders:
        if order not in task.orders:
            raise unknown(f"order of {name}", order, ["published", *task.orders])
    return orders


def _prepare(
    tasks: dict[str, Task], policy: str | Policy, perception: str, seed: int, out: str | Path | None
) -> RunFolder | None:
    """Check everything that can be checked before the robot moves, and only then make the run's folder."""
    choose("perception", perception, PERCEPTIONS)
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    check_policy(policy, tasks.values())
    if out is None:
        return None
    folder, label = RunFolder(Path(out).expanduser()), policy if isinstance(policy, str) else type(policy).__name__
    folder.create(Settings(policy=label, perception=perception, seed=seed, tasks=tasks))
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
