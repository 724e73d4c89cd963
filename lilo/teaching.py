"""Adding the teacher's demonstrations to the user's own pool, so that the policy needs no training for a new object."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import cast

from lilo.errors import InputError, choose
from lilo.library import find_task
from lilo.options import Options
from lilo.orders import one_order
from lilo.policies import load_policy
from lilo.provenance import OWN_POOL
from lilo.recording import Recorder
from lilo.records import Trial
from lilo.retrieval import PoolGuide
from lilo.world import start, world_for
from orchestrator.machine import Orchestrator
from perception.scene import Perception
from robots.libero.simulator import Simulator
from skills.executor import Executor
from skills.kinds import Skill
from skills.policy import Policy
from skills.teacher.expert import Teacher
from stella.demonstration import Demonstration, Lesson
from stella.lessons import write_lessons


def teach(task: str | Path, steps: Sequence[str], options: Options) -> list[Demonstration]:
    """Record `steps` of the task's first order, or else those of its steps that the policy has no demonstration for."""
    name, found = find_task(task, options.kinds)
    trial = Trial(name, found, *one_order(name, found, None, options.seed, options.kinds), options=options)
    guide, _ = load_policy(cast(str | Policy, options.policy))
    if not isinstance(guide, PoolGuide):
        raise InputError("The teacher needs no demonstrations. Leave out --policy, or name a checkpoint.")
    named = {str(skill): skill for skill in trial.skills}
    chosen = [named[choose(f"step of {name}", " ".join(step.split()), named)] for step in steps]
    wanted = {skill.instruction for skill in chosen or trial.skills if chosen or not guide.demonstrations(skill)}
    if not wanted:
        return []
    simulator, truth = world_for(found)
    start(trial, simulator).settle()
    stages = _Demonstrating(simulator, truth, wanted, trial.seed)
    Orchestrator(stages, found.layout, kinds=options.kinds).run(trial.skills)
    if missed := sorted(wanted - stages.recorded.keys()):
        raise InputError(f"The teacher did not get to {missed[0]}. Try another --seed, or a scene with more room.")
    for instruction in sorted(wanted):
        demonstration = stages.recorded[instruction]
        write_lessons(OWN_POOL / f"{demonstration.key}.safetensors", [Lesson(demonstration)])
    return [stages.recorded[instruction] for instruction in sorted(wanted)]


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
