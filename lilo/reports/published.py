"""The figures that LiLo-VLA's authors give for the benchmark."""

from collections.abc import Collection
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

from ruamel.yaml import YAML

from lilo.reports.summary import groups

Configuration = tuple[str, str, str]  # a suite, a task and an order
Pair = tuple[float, float]  # SR and AP, from 0 to 1


@cache
def _document() -> dict[str, Any]:
    return YAML(typ="safe").load(Path(__file__).with_suffix(".yaml"))


@cache
def configurations() -> dict[Configuration, Pair]:
    return {
        (suite, task, order): (success / 100, progress / 100)
        for suite, tasks in _document()["configurations"].items()
        for task, orders in tasks.items()
        for order, (success, progress) in orders.items()
    }


def lilo_vla(wanted: Collection[Configuration]) -> Pair | None:
    """Its mean over the scenarios of just these configurations, if it has a figure for each."""
    if not wanted or not configurations().keys() >= set(wanted):
        return None
    scenarios = groups(set(wanted), lambda configuration: configuration[1]).values()
    success, progress = (fmean(fmean(configurations()[c][i] for c in each) for each in scenarios) for i in (0, 1))
    return success, progress


def methods() -> dict[str, dict[str, Pair | None]]:
    """By method, the figures for each whole suite and "overall"."""
    parts = groups(configurations(), lambda configuration: configuration[0]) | {"overall": list(configurations())}
    figures = {"LiLo-VLA": {part: lilo_vla(members) for part, members in parts.items()}}
    for name, pairs in _document()["baselines"].items():
        figures[name] = {part: (success / 100, progress / 100) for part, (success, progress) in pairs.items()}
    return figures
