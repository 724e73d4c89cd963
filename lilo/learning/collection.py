"""Training data: for each of many ways to do a skill, one clean demonstration and a few disturbed takes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lilo.episodes.episode import world_for
from lilo.learning.drills import make_drill, random_layout, toppled
from lilo.learning.recording import Recorder
from lilo.runs.parallel import open_workers
from perception.poses import UP, make_pose, turn
from robots.interface import Unstable
from robots.libero.oracle import Oracle
from robots.libero.simulator import Simulator
from skills.executor import Executor
from skills.failures import AttemptFailed
from skills.kinds import Skill
from skills.planning import MAX_RAISE
from skills.servo import pose_error, servo
from skills.situation import Situation
from skills.teacher.expert import Teacher
from skills.ways import Way
from stella.demonstration import Lesson
from stella.lessons import write_lessons

_TAKES = 2
_LAYOUTS = 5  # the most that are tried for each one wanted


@dataclass(frozen=True)
class Shard:
    folder: Path
    seed: int
    index: int
    rounds: int

    @property
    def path(self) -> Path:
        return self.folder / f"seed{self.seed}-rounds{self.rounds}-{self.index:04}.safetensors"


def collect(
    folder: Path, shards: int, rounds: int, seed: int, workers: int | None, ray: str | None = None
) -> Iterator[Path]:
    """Record the shards that `folder` lacks. Yields each shard's file once it exists."""
    wanted = [Shard(folder, seed, index, rounds) for index in range(shards)]
    yield from (shard.path for shard in wanted if shard.path.exists())
    with open_workers(workers, ray) as pool:
        for shard, lessons in pool.run(record_shard, [shard for shard in wanted if not shard.path.exists()]):
            write_lessons(shard.path, lessons.result())
            yield shard.path


def record_shard(shard: Shard) -> list[Lesson]:
    rng = np.random.default_rng([shard.seed, shard.index])
    drill, task, exercises = make_drill(shard.index, rng)
    simulator, perception = world_for(task)
    lessons = []
    for exercise in exercises:
        done = 0
        for _ in range(_LAYOUTS * shard.rounds):
            seed = int(rng.integers(2**32))
            simulator.reset(seed)
            simulator.arrange(random_layout(perception.scene(), simulator.arm.world_from_base[:3, 3], rng))
            simulator.settle()
            if rng.random() < drill.toppled:
                simulator.put(exercise[0].subject, toppled(perception.scene().bodies[exercise[0].subject], rng))
                simulator.settle()
            practice = _Practice(simulator, perception, seed)
            with suppress(AttemptFailed, Unstable):  # a random layout need not be workable
                lessons += [practice.lesson(skill, exercise[later:]) for later, skill in enumerate(exercise, 1)]
                done += 1
            if done == shard.rounds:
                break
    return lessons


class _VariedTeacher(Teacher):
    """Offers only a few of its good ways, so that the data holds many and not just the handiest."""

    def ways(self, skill: Skill, situation: Situation, rng: np.random.Generator) -> list[Way]:
        ways = super().ways(skill, situation, rng)
        good = [replace(way, cost=way.cost - ways[0].cost) for way in ways if way.cost < ways[0].cost + 0.8]
        offered = [good[index] for index in rng.permutation(len(good))[:6]]
        self.costs = {way.demonstration: way.cost for way in offered}
        return offered


class _Practice:
    def __init__(self, simulator: Simulator, perception: Oracle, seed: int) -> None:
        self._simulator, self._perception, self._rng = simulator, perception, np.random.default_rng([seed, 1])
        self._teacher = _VariedTeacher()
        self._executor = Executor(simulator, perception, self._teacher, self._teacher, seed)

    def lesson(self, skill: Skill, upcoming: Sequence[Skill]) -> Lesson:
        """Leaves the scene as the clean demonstration did."""
        self._executor.reach(skill, upcoming)
        way, start = self._executor.way, self._executor.look()
        recorder, rewind = Recorder(self._simulator, self._perception, skill, way, start), self._simulator.checkpoint()
        demonstration = replace(recorder.demonstration(), cost=self._teacher.costs[way.demonstration])
        self._executor.verify(skill)
        resume, takes = self._simulator.checkpoint(), []
        for _ in range(_TAKES):
            rewind()
            self._wander(way)
            take = recorder.take(demonstration, self._rng)
            try:
                self._executor.verify(skill)
            except AttemptFailed:
                continue
            takes.append(take)
        resume()
        return Lesson(demonstration, takes)

    def _wander(self, way: Way) -> None:
        """Move to a perturbed approach pose: up to 5 cm and 15 degrees off, or higher."""
        rng, pose = self._rng, way.poses[0]
        if rng.random() < 0.3:
            shift, twist = UP * rng.uniform(0, MAX_RAISE), np.zeros(3)
        else:
            shift, twist = rng.uniform(-1, 1, (2, 3)) * [[0.05, 0.05, 0.03], [0.08, 0.08, 0.26]] * rng.random()
        target = make_pose(pose[:3, 3] + shift, turn(twist) @ pose[:3, :3])
        for _ in range(2 + int(np.linalg.norm(shift) / 0.01)):
            gripper = self._simulator.gripper()
            self._simulator.step(servo(pose_error(gripper.pose, target), gripper.velocity, way.demonstration.grips[0]))
