"""What an evaluation, a report and an export cost, through each interface, at the usual size and at ten times that."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import lilo
from lilo.bench.rows import Row
from lilo.bench.serving import served
from lilo.bench.turns import in_turns, python
from lilo.runs.export import export_hdf5
from lilo.runs.folder import RunFolder

_TASK, _BENCHMARK = "soup-and-sauce", 210  # episodes


def rows(seed: int) -> Iterator[Row]:
    evaluate = partial(lilo.evaluate, _TASK, orders="original", seed=seed)
    evaluate(trials=1)  # loads the policy and the scene
    with TemporaryDirectory() as scratch:
        for count in (2, 20):
            here, there = Path(scratch) / f"python-{count}", Path(scratch) / f"command-{count}"
            (taken,) = in_turns(partial(evaluate, trials=count, out=here), rounds=1, clock=time.perf_counter)
            playing = sum(episode.seconds for episode in RunFolder(here).read().episodes)
            yield Row(f"lilo.evaluate, {count} episodes", taken, playing, "the episodes alone")
            command = "eval", _TASK, "--orders", "original", "--trials", count, "--seed", seed, "--out", there
            (taken,) = in_turns(python("-m", "lilo", *command), rounds=1, clock=time.perf_counter)
            yield Row(f"lilo eval, {count} episodes, all cores", taken, playing, "the episodes alone, on one core")
            exporting = partial(export_hdf5, here, here / "all.hdf5"), partial(_read_trajectories, here)
            taken, reading = in_turns(*exporting, rounds=1)
            yield Row(f"An export of {count} episodes", taken, reading, "reading their trajectories")
        for count in (_BENCHMARK, 10 * _BENCHMARK):
            many = _repeated(here, count)
            calls = partial(lilo.report, many, failures=0), python("-m", "lilo", "report", many, "--failures", 0)
            called, commanded, reading = in_turns(*calls, partial(_read_records, many), rounds=3)
            yield Row(f"lilo.report, {count} episodes", called, reading, "parsing their JSON")
            yield Row(f"lilo report, {count} episodes", commanded, reading, "parsing their JSON")
    with served("openpi") as address:
        sides = partial(evaluate, trials=1, policy=address), partial(evaluate, trials=1)
        remote, local = in_turns(*sides, rounds=3, clock=time.perf_counter)
        yield Row("An episode through lilo serve", remote, local, "one without")


def _repeated(run: Path, count: int) -> Path:
    settings, episodes, _ = RunFolder(run).read()
    with RunFolder(run.with_name(f"repeated-{count}")).writing(replace(settings, trials=count)) as many:
        for number in range(count):
            many.add(episodes[number % len(episodes)].model_copy(update={"trial": number}), None)
    return many.path


def _read_records(run: Path) -> object:
    return list(map(json.loads, (run / "episodes.jsonl").read_bytes().splitlines()))


def _read_trajectories(run: Path) -> object:
    return [dict(np.load(file)) for file in run.rglob("*.npz")]
