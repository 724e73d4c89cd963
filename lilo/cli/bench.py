"""`lilo bench`: how fast each part is, against what it replaces."""

from typing import Annotated

import numpy as np
from typer import Argument, Option

from lilo.cli.shared import PolicyOption, SeedOption
from lilo.display import console, progress_bar, table
from lilo.errors import InputError, choose
from lilo.options import Options
from lilo.records import Trial
from lilo.runs import jobs
from lilo.tasks.library import find_tasks
from lilo.tasks.orders import many_orders, one_order


def bench(
    tasks: Annotated[list[str] | None, Argument(help="Tasks or suites.", show_default="benchmark")] = None,
    policy: PolicyOption = "stella",
    seed: SeedOption = 0,
    model: Annotated[str | None, Option(help="Time only the policy, at this size: small or 4b.")] = None,
    robot: Annotated[str | None, Option(help="Time this robot file's 30 Hz loop instead.")] = None,
    perception: Annotated[str, Option(help="For --robot.")] = "rgbd",
) -> None:
    if model:
        bench_model(model)
        return
    if robot:
        bench_loop(tasks, Options(policy=policy, robot=robot, perception=perception, seed=seed))
        return
    from lilo.policies.loading import check_policy

    found = find_tasks(tasks or ["benchmark"])
    check_policy(policy, [skill for name, task in found.items() for skill in one_order(name, task, None, seed)[1]])
    from lilo.bench import simulation as bench

    timings = list(progress_bar(bench.bench(found, policy, seed), len(found), "tasks"))
    for title, unit, scale, pairs in (
        ("A control step, no cameras", "ms", 1e3, [timing.step for timing in timings]),
        ("A reset", "ms", 1e3, [timing.reset for timing in timings]),
        (f"An episode ({policy}), against as many stock steps with cameras", "s", 1, [t.episode for t in timings]),
    ):
        report = table("task", f"lilo, {unit}", f"stock, {unit}", "times faster")
        for timing, (ours, theirs) in zip(timings, pairs, strict=True):
            report.add_row(timing.task, f"{scale * ours:.2f}", f"{scale * theirs:.2f}", f"{theirs / ours:.1f}")
        console.print(title, report)
    console.print(f"A worker's peak memory: {timings[-1].worker_bytes / 1e9:.2f} GB")


def bench_model(shape: str) -> None:
    choose("model size", shape, ["small", "4b"])
    from stella import bench

    cached, bare, plain = bench.time_steps(shape)
    report = table("a step", "ms", "against cached", title=f"The {shape} policy, 10 keyframes")
    report.add_row("cached demonstration", f"{1e3 * cached:.2f}", "")
    report.add_row("no demonstration", f"{1e3 * bare:.2f}", f"cached costs {cached / bare:.2f}x")
    report.add_row("plain transformers, cached", f"{1e3 * plain:.2f}", f"cached is {plain / cached:.2f}x faster")
    console.print(report)
    if shape == "small":
        console.print(f"The server adds {1e3 * bench.time_server():.2f} ms a request on loopback.")


def bench_loop(tasks: list[str] | None, options: Options) -> None:
    if not (tasks and options.setup):
        raise InputError("Name a task for the robot to do, and a robot file.")
    trials = [
        Trial(name, task, order, skills, 0, options)
        for name, task in find_tasks(tasks).items()
        for order, skills in many_orders(name, task, "published", options.seed, options.kinds).items()
    ]
    jobs.check(options, [skill for trial in trials for skill in trial.skills])
    from lilo.bench.loop import time_loop

    timing = time_loop(trials)
    middle, high, worst = 1000 * np.percentile(timing.latencies, [50, 99, 100])
    console.print(f"Ticks missed while the policy acted: {timing.missed:.2%} of {timing.due:.0f}")
    console.print(
        f"Observation to command, over {len(timing.latencies)} chunks: "
        f"median {middle:.1f} ms, 99th percentile {high:.1f} ms, worst {worst:.1f} ms"
    )
