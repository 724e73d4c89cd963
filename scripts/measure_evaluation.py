"""The scale figures of docs/evaluation.md: `python scripts/measure_evaluation.py workers|memory|report`."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import lilo
from lilo.runs.folder import RunFolder

SHORTEST = "libero-90.kitchen-scene3-turn-on-the-stove"


def workers(folder: Path) -> None:
    """Wall time from the call to its return, with the start of the workers and the building of their scenes."""
    lilo.evaluate("two-mugs", policy="teacher", trials=1)  # fills the cache of compiled kernels
    rates = {}
    for count in (1, 2):
        start = time.perf_counter()
        summary = lilo.evaluate(
            "two-mugs", policy="teacher", trials=60, workers=count, isolate=True, out=folder / f"{count}"
        )
        rates[count] = summary["episodes"] / (time.perf_counter() - start)
        print(f"Workers: {count}. Episodes a minute: {60 * rates[count]:.1f}")
    print(f"Two workers are {rates[2] / rates[1]:.2f} times as fast as one.")


def memory(folder: Path) -> None:
    parent, saved = psutil.Process(), folder / "episodes.jsonl"
    with ThreadPoolExecutor() as thread:
        run = thread.submit(lilo.evaluate, SHORTEST, policy="teacher", trials=502, isolate=True, out=folder)
        for mark in (10, *range(100, 501, 100)):
            while not (run.done() or (saved.exists() and saved.read_bytes().count(b"\n") >= mark)):
                time.sleep(0.2)
            worker = max(child.memory_info().rss for child in parent.children())
            print(f"Episode {mark}: worker {worker / 1e6:.0f} MB, parent {parent.memory_info().rss / 1e6:.0f} MB")
        print(f"Strict SR: {run.result()['strict_success_rate']:.1%}")


def report(folder: Path) -> None:
    """Of 10,000 copies of a real 16-skill episode with a recovery in it."""
    lilo.evaluate("organize-table", orders="original", policy="teacher", disturb="drop", trials=1, out=folder / "one")
    settings, (episode,), _ = RunFolder(folder / "one").read()
    with RunFolder(folder / "many").writing(replace(settings, trials=10_000)) as many:
        for number in range(10_000):
            many.add(episode.model_copy(update={"trial": number}), None)
    start, processor = time.perf_counter(), time.process_time()
    page = lilo.report(many.path, out="runs/large-report", failures=0)
    seconds = f"{time.perf_counter() - start:.1f} s ({time.process_time() - processor:.1f} s of CPU)"
    print(f"{page}: {page.stat().st_size / 1e6:.1f} MB in {seconds}")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (workers, memory, report)}
    if len(sys.argv) != 2 or sys.argv[1] not in measures:
        sys.exit(__doc__)
    with TemporaryDirectory() as scratch:
        measures[sys.argv[1]](Path(scratch))
