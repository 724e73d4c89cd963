"""Running and evaluating tasks. The simulator is imported only once the input has been checked."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lilo.display import progress_bar, skill_display
from lilo.errors import InputError, choose
from lilo.library import find_task, find_tasks
from lilo.orders import many_orders, one_order
from lilo.parallel import run_jobs
from lilo.plugins import load_kinds
from lilo.policies import check_policy, load_policy
from lilo.records import Episode, RunFolder, Settings, Trajectory, Trial, summarise
from orchestrator.machine import ABLATIONS
from skills.kinds import Skill, SkillKind
from skills.policy import Policy

PERCEPTIONS = ["oracle"]
DISTURBANCES = ["drop", "nudge", "undo", "pose-noise"]
MAX_REPLANS = 10
MAX_EPISODES = 100_000


def run(
    task: str | Path,
    *,
    order: str | None = None,
    policy: str | Policy = "stella",
    perception: str = "oracle",
    disturb: str | None = None,
    ablate: str | None = None,
    replans: int = 0,
    skills: Sequence[str | SkillKind] = (),
    seed: int = 0,
    out: str | Path | None = None,
    video: bool = True,
    show: bool = False,
) -> Episode:
    """Run one episode, in the task's first order, a named one, or a "random" valid one.

    With `out`, the record and a video are saved there, even after Ctrl-C. `show` turns on the live display.
    """
    kinds = load_kinds(skills)
    name, definition = find_task(task, kinds)
    chosen = one_order(name, definition, order, seed, kinds)
    trial = Trial(name, definition, *chosen, 0, seed, disturb, ablate, replans, kinds)
    settings = Settings(_label(policy), perception, seed, disturb, ablate, replans, {name: definition})
    folder = _prepare(settings, policy, trial.skills, out)
    from lilo.episode import play, world_for
    from lilo.video import write_video

    with skill_display(f"{name}, {trial.order}", trial.skills, show) as listener:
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
    orders: str | int = "published",
    trials: int = 10,
    policy: str | Policy = "stella",
    perception: str = "oracle",
    disturb: str | None = None,
    ablate: str | None = None,
    replans: int = 0,
    skills: Sequence[str | SkillKind] = (),
    seed: int = 0,
    workers: int = 1,
    out: str | Path | None = None,
    show: bool = False,
) -> dict[str, Any]:
    """Run `trials` episodes of each order of each task, and return the summary.

    `orders` is "published" for those that a task lists, "all" valid ones, a number of random ones, or names with
    commas between. With `out`, each episode is saved as it finishes.
    More than one worker needs the usual `if __name__ == "__main__":` guard.
    """
    if not tasks:
        raise InputError("Name at least one task or suite, such as 'benchmark'.")
    if trials < 1 or workers < 1:
        raise InputError(f"Give at least 1 trial and 1 worker, not {trials} and {workers}.")
    kinds = load_kinds(skills)
    found = find_tasks(tasks, kinds)
    configurations = [
        (name, task, *order)
        for name, task in found.items()
        for order in many_orders(name, task, str(orders), seed, kinds).items()
    ]
    if trials * len(configurations) > MAX_EPISODES:
        raise InputError(f"That is over the limit of {MAX_EPISODES} episodes a run. Ask for fewer trials or orders.")
    options = seed, disturb, ablate, replans, kinds
    jobs = [Trial(*each, number, *options) for each in configurations for number in range(trials)]
    settings = Settings(_label(policy), perception, seed, disturb, ablate, replans, found)
    folder = _prepare(settings, policy, [skill for *_, steps in configurations for skill in steps], out)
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


def _prepare(
    settings: Settings, policy: str | Policy, skills: Sequence[Skill], out: str | Path | None
) -> RunFolder | None:
    """Check everything that can be checked before the robot moves, and only then make the run's folder."""
    choose("perception", settings.perception, PERCEPTIONS)
    if settings.disturb is not None:
        choose("disturbance", settings.disturb, DISTURBANCES)
    if settings.ablate is not None:
        choose("ablation", settings.ablate, ABLATIONS)
    if settings.seed < 0:
        raise InputError(f"The seed must be 0 or more, not {settings.seed}.")
    if not 0 <= settings.replans <= MAX_REPLANS:
        raise InputError(f"Allow 0 to {MAX_REPLANS} replans, not {settings.replans}.")
    check_policy(policy, skills)
    if out is None:
        return None
    folder = RunFolder(Path(out).expanduser())
    folder.create(settings)
    return folder


def _label(policy: str | Policy) -> str:
    return policy if isinstance(policy, str) else type(policy).__name__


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
