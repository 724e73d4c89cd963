"""Means of scores between 0 and 1, with 95% intervals."""

from collections.abc import Sequence
from math import fsum, sqrt
from statistics import NormalDist, fmean

Z = NormalDist().inv_cdf(0.975)


def estimate(scores: Sequence[float], weights: Sequence[float] | None = None) -> tuple[float, list[float]]:
    """The mean, and Wilson's interval. No score varies more than a coin does, so it errs wide for progress.

    With weights, the sample's size is Kish's effective one.
    """
    mean = min(1.0, fmean(scores, weights))
    size = len(scores) if weights is None else fsum(weights) ** 2 / fsum(weight**2 for weight in weights)
    centre, spread = size * mean + Z**2 / 2, Z * sqrt(size * mean * (1 - mean) + Z**2 / 4)
    low, high = ((centre + side * spread) / (size + Z**2) for side in (-1, 1))
    return mean, [max(0.0, min(low, mean)), min(1.0, max(high, mean))]
