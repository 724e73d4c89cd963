"""How far episodes get along their skills."""

from collections import Counter
from collections.abc import Sequence

from lilo.records import Episode
from lilo.reports.summary import groups

_MOST_CURVES = 10


def survival(episodes: Sequence[Episode]) -> list[float]:
    """For k = 0, 1, ..., the chance of passing k skills in order: Kaplan and Meier's, so that lengths may differ."""
    passed = [round(episode.progress * len(episode.skills)) for episode in episodes]
    stopped = Counter(count for count, each in zip(passed, episodes, strict=True) if not each.success)
    finished = Counter(count for count, each in zip(passed, episodes, strict=True) if each.success)
    curve, trying = [1.0], len(episodes)
    for position in range(max(1, *(len(episode.skills) for episode in episodes))):
        trying -= finished[position]
        curve.append(curve[-1] * (1 - stopped[position] / max(1, trying)))
        trying -= stopped[position]
    return curve


def curves(episodes: Sequence[Episode]) -> dict[str, list[float]]:
    """One for each scenario or, if there are many, for each suite."""
    by_task = groups(episodes, lambda episode: episode.task)
    chosen = by_task if len(by_task) <= _MOST_CURVES else groups(episodes, lambda episode: episode.suite)
    return {name: survival(members) for name, members in chosen.items()}
