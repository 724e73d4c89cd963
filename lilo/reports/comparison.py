"""The difference between two runs, over the episodes that started alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, sqrt
from statistics import fmean

from lilo.errors import InputError
from lilo.records import Episode
from lilo.reports.intervals import Z
from lilo.reports.summary import SCORES
from lilo.runs.folder import Run


@dataclass(frozen=True)
class Difference:
    """Of the second run's score over the first's."""

    first: float
    second: float
    interval: tuple[float, float]
    better: int  # pairs
    worse: int
    p: float


@dataclass(frozen=True)
class Comparison:
    pairs: int
    unpaired: tuple[int, int]  # in each run, the episodes with an error or with no partner that has a score
    differences: dict[str, Difference]


def compare(first: Run, second: Run) -> Comparison:
    """Episodes pair if their task, order, trial and seed are the same."""
    one, other = first.settings, second.settings
    changed = [name for name in one.tasks if one.tasks[name] != other.tasks.get(name, one.tasks[name])]
    changed += [name for name, steps in one.orders.items() if steps and steps != (other.orders.get(name) or steps)]
    partners = {(episode.key, episode.seed): episode for episode in second.episodes}
    pairs = [(each, partners[each.key, each.seed]) for each in first.episodes if (each.key, each.seed) in partners]
    if not pairs:
        raise InputError("The two runs have no episode in common. Evaluate the same tasks with the same --seed.")
    if changed:
        raise InputError(f"{changed[0]} is not the same in the two runs. Evaluate both on the same task and order.")
    left, right = (len(run.episodes) + len(run.errors) - len(pairs) for run in (first, second))
    return Comparison(len(pairs), (left, right), {key: _difference(key, pairs) for key in SCORES})


def _difference(key: str, pairs: Sequence[tuple[Episode, Episode]]) -> Difference:
    """Agresti and Min's interval, and the exact sign test, which for successes is McNemar's."""
    from scipy.stats import binomtest  # slow to load

    first, second = ([float(SCORES[key](episode)) for episode in side] for side in zip(*pairs, strict=True))
    gains = [after - before for before, after in zip(first, second, strict=True)]
    size = len(gains) + 2  # half a pair is added for each of the four outcomes
    mean = fsum(gains) / size
    spread = Z * sqrt(((fsum(gain**2 for gain in gains) + 1) / size - mean**2) / size)
    better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    p = float(binomtest(better, better + worse).pvalue) if better + worse else 1.0
    return Difference(fmean(first), fmean(second), (max(-1, mean - spread), min(1, mean + spread)), better, worse, p)
