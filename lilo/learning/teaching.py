"""Adding demonstrations to the user's own pool, so that the policy needs no training for a new object."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import cast

import numpy as np

from lilo.episodes.world import start, world_for
from lilo.errors import InputError, choose
from lilo.learning.recording import Recorder
from lilo.options import Options
from lilo.paths import OWN_POOL
from lilo.policies.loading import load_policy
from lilo.policies.retrieval import PoolGuide
from lilo.records import Trial
from lilo.tasks.library import find_task
from orchestrator.machine import Orchestrator
from perception.poses import UP, make_pose, turn
from perception.scene import Perception
from robots.libero.simulator import Simulator
from skills.executor import Executor
from skills.kinds import Skill
from skills.policy import Policy
from skills.teacher.expert import Teacher
from stella.demonstration import Demonstration, Lesson
from stella.excerpt import skill_from
from stella.lessons import write_lessons
from stella.sources import read_recordings

_FAR = 0.4  # metres: no handle is so far from the middle of its fixture


def teach(task: str | Path, steps: Sequence[str], options: Options) -> list[Demonstration]:
    """Record `steps` of the task's first order, or else those of its steps that the policy has no demonstration for."""
    trial, chosen = steps_of(task, steps, options)
    guide, _ = load_policy(cast(str | Policy, options.policy))
    if not isinstance(guide, PoolGuide):
        raise InputError("The teacher needs no demonstrations. Leave out --policy, or name a checkpoint.")
    wanted = {skill.instruction for skill in chosen or trial.skills if chosen or not guide.demonstrations(skill)}
    if not wanted:
        return []
    simulator, truth = world_for(trial.task)
    start(trial, simulator).settle()
    stages = _Demonstrating(simulator, truth, wanted, trial.seed)
    Orchestrator(stages, trial.task.layout, kinds=options.kinds).run(trial.skills)
    if missed := sorted(wanted - stages.recorded.keys()):
        raise InputError(f"The teacher did not get to {missed[0]}. Try another --seed, or a scene with more room.")
    return [_keep(stages.recorded[instruction]) for instruction in sorted(wanted)]


def teach_recorded(
    task: str | Path, steps: Sequence[str], path: Path, reference: Sequence[float], options: Options
) -> Demonstration:
    """`reference` is the x, y, z and yaw that the step's frame had in that of the recording."""
    if len(steps) != 1:
        raise InputError('Name the one step that the recording shows, such as "pick cookies_1".')
    if not np.isfinite(reference).all() or np.abs(reference).max() > 7:
        raise InputError("Give --reference as x, y and z in metres, and a yaw in radians.")
    _, (skill,) = steps_of(task, steps, options)
    takes = list(islice(read_recordings(path), 2))
    if len(takes) != 1:
        raise InputError(f"{path} does not hold exactly one take. Give a recording of just this step.")
    frame = make_pose(reference[:3], turn(reference[3] * UP))
    demonstration = skill_from(replace(takes[0], instruction=skill.instruction), frame)
    if (distance := np.linalg.norm(demonstration.states[1, :3])) > _FAR:
        raise InputError(
            f"The first contact is {distance:.2f} m from the step's frame. Say where that was with --reference."
        )
    return _keep(demonstration)


def steps_of(task: str | Path, steps: Sequence[str], options: Options) -> tuple[Trial, list[Skill]]:
    """The task's first trial, and those of its skills that `steps` name."""
    trial = Trial.first(*find_task(task, options.kinds), options)
    named = {str(skill): skill for skill in trial.skills}
    return trial, [named[choose(f"step of {trial.name}", " ".join(step.split()), named)] for step in steps]


def _keep(demonstration: Demonstration) -> Demonstration:
    write_lessons(OWN_POOL / f"{demonstration.key}.safetensors", [Lesson(demonstration)])
    return demonstration


class _Demonstrating(Executor):
    """Keeps the latest verified attempt at each of the wanted instructions."""

    def __init__(self, simulator: Simulator, truth: Perception, wanted: Collection[str], seed: int) -> None:
        teacher = Teacher()
        super().__init__(simulator, truth, teacher, teacher, seed)
        self._simulator, self._wanted = simulator, wanted
        self.recorded: dict[str, Demonstration] = {}

    def interact(self, skill: Skill) -> None:
        if skill.instruction in self._wanted:
            self._attempt = Recorder(self._simulator, self._perception, skill, self.way, self.look()).demonstration()
        else:
            super().interact(skill)

    def verify(self, skill: Skill) -> None:
        super().verify(skill)
        if skill.instruction in self._wanted:
            self.recorded[skill.instruction] = self._attempt
