"""How often verification from cameras agrees with the truth: python scripts/measure_verifiers.py [TASK...]

Episodes run as usual, but most attempts are sabotaged: aimed 1 to 6 cm off, or cut short. The truth is the same
verifier on the simulator's own scene, once that has come to rest. An answer of unsure counts as a disagreement.
"""

import argparse
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import binomtest

from lilo.episodes.senses import perceive
from lilo.episodes.world import start, world_for
from lilo.options import Options
from lilo.policies.loading import load_policy
from lilo.records import Trial
from lilo.tasks.library import find_tasks
from lilo.tasks.task import Task
from orchestrator.machine import Orchestrator
from perception.poses import UP, Array, shifted, turn
from robots.interface import CLOSE, OPEN
from robots.libero.simulator import SETTLE_STEPS
from skills.executor import Executor
from skills.failures import AttemptFailed, Cause
from skills.kinds import AT_REST, Skill
from skills.policy import Observation
from skills.situation import Situation
from skills.verification import Verdict, geometric

MISAIMED, CUT_SHORT = 0.5, 0.3  # shares of the attempts
Tally = Counter[tuple[Verdict, bool]]  # by verdict and truth


class Enough(Exception):
    pass


class Audited(Executor):
    """It is also its own policy, which stops early when an attempt is to be cut short."""

    def __init__(self, trial: Trial, tally: Tally, attempts: int) -> None:
        guide, self._whole = load_policy(trial.options.policy)
        self._simulator, self._truth = world_for(trial.task)
        self.image_size, self._tally, self._attempts = self._whole.image_size, tally, attempts
        self._sabotage = np.random.default_rng([trial.seed, 5])
        super().__init__(self._simulator, perceive(trial, self.image_size), guide, self, trial.seed)

    def reach(self, skill: Skill, upcoming: Sequence[Skill] = ()) -> None:
        super().reach(skill, upcoming)
        rng, self._true_before = self._sabotage, self._true()
        luck = rng.random()
        self._last_step = rng.integers(4, 40) if luck < CUT_SHORT else np.inf
        if luck > 1 - MISAIMED:
            miss = rng.uniform(0.01, 0.06) * turn(rng.uniform(0, 2 * np.pi) * UP)[0]
            self.way = replace(self.way, reference=shifted(self.way.reference, miss))

    def act(self, observation: Observation) -> Array:
        return self._whole.act(observation) if observation.step < self._last_step else np.tile(self._still(), (4, 1))

    def verify(self, skill: Skill) -> None:
        verdict = Verdict.YES
        try:
            super().verify(skill)
        except AttemptFailed as failure:
            verdict = Verdict.UNSURE if failure.cause is Cause.UNSURE else Verdict.NO
            raise
        finally:
            self.note(skill, verdict, geometric(skill, self._true_before, self._at_rest(skill)))

    def note(self, skill: Skill, verdict: Verdict, truth: bool) -> None:
        self._tally[verdict, truth] += 1
        if self._tally.total() == self._attempts:
            raise Enough

    def _at_rest(self, skill: Skill) -> Situation:
        """It waits as long as the strict score does."""
        for _ in range(0 if skill.picks else 3 * SETTLE_STEPS):
            if (body := self._truth.scene().bodies.get(skill.subject)) and body.speed > AT_REST:
                self._simulator.step(self._still())
        return self._true()

    def _true(self) -> Situation:
        return Situation(self._truth.scene(), self._simulator.gripper(), self._simulator.arm.hand)

    def _still(self) -> Array:
        gripper = self._simulator.gripper()
        return np.append(np.zeros(6), CLOSE if gripper.commanded_opening < gripper.opening else OPEN)


def audit(name: str, task: Task, attempts: int, options: Options) -> Tally:
    tally = Tally()
    for number in itertools.count():
        trial = replace(Trial.first(name, task, options), number=number)
        start(trial, world_for(task)[0]).settle()
        try:
            Orchestrator(Audited(trial, tally, attempts), task.layout).run(trial.skills)
        except Enough:
            break
    return tally


def report(name: str, tally: Tally) -> None:
    failed = sum(count for (_, truth), count in tally.items() if not truth)
    agreed, unsure = tally[Verdict.YES, True] + tally[Verdict.NO, False], tally[Verdict.UNSURE, True]

    def share(count: int) -> str:
        low, high = binomtest(count, tally.total()).proportion_ci(method="wilson")
        return f"{count} ({count / tally.total():.1%}, 95% interval {low:.2%} to {high:.2%})"

    print(
        f"{name}: {tally.total()} attempts, {failed} failed; {share(agreed)} agree,",
        f"{share(tally[Verdict.YES, False])} false passes, {tally[Verdict.NO, True]} false failures,",
        f"unsure of {unsure} successes and {tally[Verdict.UNSURE, False]} failures",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["benchmark"])
    parser.add_argument("--attempts", type=int, default=68, help="for each task")
    parser.add_argument("--policy", default="stella")
    parser.add_argument("--perception", default="rgbd")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    options, total = Options(policy=given.policy, perception=given.perception, seed=given.seed), Tally()
    for name, task in find_tasks(given.tasks).items():
        report(name, tally := audit(name, task, given.attempts, options))
        total += tally
    report("All", total)
