"""The figures of a run. An episode with an error is counted as one, and is in no rate."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import fsum
from typing import Any

from lilo.records import Episode, Label, Unscored
from lilo.reports.intervals import estimate

SCORES: dict[str, Callable[[Episode], float]] = {
    "success_rate": lambda episode: episode.success,
    "average_progress": lambda episode: episode.progress,
    "strict_success_rate": lambda episode: episode.strict_success,
    "first_attempt_success_rate": lambda episode: episode.first_attempt_success,
}


@dataclass(slots=True)
class Executed:
    """A position in a plan that an episode reached."""

    kind: str
    triggered: bool = False  # an attempt at it failed
    passed: bool = False  # in the end


def summarise(episodes: Sequence[Episode], errors: Sequence[Unscored] = (), missing: int = 0) -> dict[str, Any]:
    """The figures over all episodes, then the same by suite, by task, by configuration and by kind of skill."""
    skills = {id(episode): executed(episode) for episode in episodes}

    def figures(records: Sequence[Label]) -> dict[str, Any]:
        scored = [record for record in records if isinstance(record, Episode)]
        return _figures(scored, [skill for each in scored for skill in skills[id(each)]], len(records) - len(scored))

    def grouped(key: Callable[[Label], str]) -> dict[str, Any]:
        return {name: figures(group) for name, group in groups([*episodes, *errors], key).items()}

    kinds = groups((skill for each in skills.values() for skill in each), lambda skill: skill.kind)
    failures = Counter(failure for episode in episodes for failure in _failures(episode))
    return figures([*episodes, *errors]) | {
        "missing": missing,
        "overall": over_scenarios(episodes),
        "failures": [
            {"stage": stage, "cause": cause, "count": count}
            for (stage, cause), count in sorted(failures.items(), key=lambda item: (-item[1], item[0]))
        ],
        "suites": grouped(lambda record: record.suite),
        "tasks": grouped(lambda record: record.task),
        "configurations": grouped(lambda record: f"{record.task}/{record.order}"),
        "skills": {kind: _skill_figures(group) for kind, group in kinds.items()},
        "version": 1,
    }


def groups(items: Iterable[Any], key: Callable[[Any], str]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for item in items:
        grouped[key(item)].append(item)
    return dict(sorted(grouped.items()))


def over_scenarios(episodes: Sequence[Episode]) -> dict[str, Any]:
    """The paper's overall figure: each task counts the same, and within it each order does."""
    sizes = Counter((episode.task, episode.order) for episode in episodes)
    orders = Counter(task for task, _ in sizes)
    weights = [1 / (orders[episode.task] * sizes[episode.task, episode.order]) for episode in episodes]
    scores = {key: list(map(score, episodes)) for key, score in SCORES.items()}
    return {"episodes": len(episodes)} | _rates(scores, weights)


def executed(episode: Episode) -> list[Executed]:
    """As in the paper, a pick that is done again for its place is booked to that place."""
    plans, reached = [episode.skills, *episode.replans], dict[tuple[int, int], Executed]()
    for attempt in episode.attempts:
        plan, position = plans[attempt.plan], attempt.position
        position += plan[position].startswith("pick ") and (attempt.plan, position + 1) in reached
        skill = reached.setdefault((attempt.plan, position), Executed(plan[position].partition(" ")[0]))
        skill.triggered |= attempt.cause is not None
        skill.passed = attempt.passed and attempt.skill == plan[position]
    return list(reached.values())


def _figures(episodes: Sequence[Episode], skills: Sequence[Executed], errors: int) -> dict[str, Any]:
    plans = [each.planning for each in episodes if each.planning]
    limited = ((each, each.step_limit) for each in episodes if each.step_limit)
    scores = {key: list(map(score, episodes)) for key, score in SCORES.items()} | _recovery(skills)
    scores["within_step_limit_rate"] = [each.strict_success and each.working_steps <= most for each, most in limited]
    scores["plan_success_rate"] = [plan.right for plan in plans]
    scores["first_plan_success_rate"] = [plan.right_at_once for plan in plans]
    return {
        "episodes": len(episodes),
        "errors": errors,
        "control_steps": sum(episode.control_steps for episode in episodes),
        "episode_seconds": fsum(episode.seconds for episode in episodes),
        "reaches": sum(episode.reaches for episode in episodes),
        "touching_reaches": sum(episode.touching_reaches for episode in episodes),
    } | _rates(scores)


def _skill_figures(skills: Sequence[Executed]) -> dict[str, Any]:
    passed = [float(skill.passed) for skill in skills]
    at_once = [float(skill.passed and not skill.triggered) for skill in skills]
    scores = {"success_rate": passed, "first_attempt_success_rate": at_once} | _recovery(skills)
    return {"executed": len(skills)} | _rates(scores)


def _recovery(skills: Sequence[Executed]) -> dict[str, list[float]]:
    return {
        "recovery_trigger_rate": [skill.triggered for skill in skills],
        "recovery_resolution_rate": [skill.passed for skill in skills if skill.triggered],
    }


def _rates(scores: Mapping[str, Sequence[float]], weights: Sequence[float] | None = None) -> dict[str, Any]:
    """A rate of nothing is None."""
    estimates = {key: estimate(values, weights) for key, values in scores.items() if values}
    means = {key: estimates[key][0] if key in estimates else None for key in scores}
    return means | {"intervals": {key: interval for key, (_, interval) in estimates.items()}}


def _failures(episode: Episode) -> Iterator[tuple[str, str]]:
    yield from ((str(failure.stage), str(failure.cause)) for failure in episode.failures)
    if episode.halted:
        yield "whole task", episode.halted
    if episode.planning and not episode.planning.right:
        yield "planning", "no plan" if episode.planning.problem else "wrong plan"
