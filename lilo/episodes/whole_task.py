"""An episode with a whole-task policy, as the paper's baselines are. It loads neither MPLib, Open3D nor a model."""

import time
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from lilo.episodes.rollout import Rollout
from lilo.episodes.tape import Tape
from lilo.episodes.world import start, stock_cameras, world_for
from lilo.errors import InputError
from lilo.plugins import check_actor, import_object, is_reference
from lilo.policies.task_policy import TaskObservation, TaskPolicy
from lilo.records import Episode, Trajectory, Trial
from orchestrator.events import Event, Listener, SkillPassed, Stage, StageStarted
from skills.interaction import to_world


def load_task_policy(policy: str | TaskPolicy) -> TaskPolicy:
    return check_actor(_load_named(policy) if isinstance(policy, str) else policy)


def play_whole(
    trial: Trial, policy: TaskPolicy, listeners: Sequence[Listener], should_stop: Callable[[], bool]
) -> tuple[Episode, Trajectory]:
    simulator, truth = world_for(trial.task)
    started, skills = time.perf_counter(), trial.skills
    tape, rollout, strict = Tape(trial, start(trial, simulator), started), None, False

    def emit(event: Event) -> None:
        for listener in (tape.on_event, *listeners):
            listener(event)

    def begin(position: int) -> None:
        if position < len(skills):
            emit(StageStarted(position, Stage.INTERACTING, skills[position]))

    with tape.running(should_stop):
        simulator.settle()
        rollout, pending = Rollout(trial, simulator, truth), list[np.ndarray]()
        begin(0)
        while not (rollout.finished or rollout.halted):
            if not pending:
                seen = rollout.observe(lambda: stock_cameras(simulator), policy.image_size)
                views, words = (seen.get("image"), seen.get("wrist_image")), (rollout.instruction, rollout.skill)
                chunk = policy.act(TaskObservation(*views, seen["state"], *words, rollout.steps))
                pending = list(to_world(chunk, np.eye(4)))
            before = rollout.passed
            rollout.step(pending.pop(0))
            for position in range(before, rollout.passed):
                emit(SkillPassed(position))
                begin(position + 1)
        strict = rollout.judge.strict_success()
    progress = rollout.progress if rollout else 0.0
    return tape.finish(
        success=progress == 1,
        progress=progress,
        strict_success=strict,
        first_attempt_success=progress == 1,
        halted=rollout and rollout.halted,
        working_steps=rollout.steps if rollout else 0,
    )


@cache
def _load_named(name: str) -> TaskPolicy:
    if name.startswith(("ws://", "wss://")):
        from lilo.policies.remote import RemoteTaskPolicy

        return RemoteTaskPolicy(name)
    if not is_reference(name):
        raise InputError(f"{name!r} is not a whole-task policy. Give --policy module:object or ws://host:port.")
    return import_object(name)
