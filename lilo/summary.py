"""The figures of a run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from lilo.records import Episode


def summarise(episodes: Sequence[Episode]) -> dict[str, Any]:
    """The figures over all episodes, then the same by suite, by task and by configuration."""

    def grouped(key: Callable[[Episode], str]) -> dict[str, Any]:
        groups = defaultdict(list)
        for episode in episodes:
            groups[key(episode)].append(episode)
        return {name: _figures(groups[name]) for name in sorted(groups)}

    causes = Counter(str(failure.cause) for episode in episodes for failure in episode.failures)
    return _figures(episodes) | {
        "failures": dict(causes.most_common()),
        "suites": grouped(lambda episode: episode.suite),
        "tasks": grouped(lambda episode: episode.task),
        "configurations": grouped(lambda episode: f"{episode.task}/{episode.order}"),
        "version": 1,
    }


def _figures(episodes: Sequence[Episode]) -> dict[str, Any]:
    timely = [each.strict_success and each.working_steps <= each.step_limit for each in episodes if each.step_limit]
    plans = [each.planning for each in episodes if each.planning]
    return {
        "episodes": len(episodes),
        "success_rate": fmean(episode.success for episode in episodes),
        "average_progress": fmean(episode.progress for episode in episodes),
        "strict_success_rate": fmean(episode.strict_success for episode in episodes),
        "first_attempt_success_rate": fmean(episode.first_attempt_success for episode in episodes),
        "control_steps": sum(episode.control_steps for episode in episodes),
        "episode_seconds": sum(episode.seconds for episode in episodes),
        "within_step_limit_rate": fmean(timely) if timely else None,
        "plan_success_rate": fmean(plan.right for plan in plans) if plans else None,
        "first_plan_success_rate": fmean(plan.right_at_once for plan in plans) if plans else None,
        "reaches": sum(episode.reaches for episode in episodes),
        "touching_reaches": sum(episode.touching_reaches for episode in episodes),
    }
