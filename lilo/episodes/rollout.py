"""A whole task, a step at a time, with no reaching and no recovery. Only skills that come in their order count."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from lilo.episodes.scoring import Judge
from lilo.records import Trial
from lilo.tasks.standard import step_limit
from orchestrator.whereabouts import labels, whereabouts
from perception.poses import Array
from perception.scene import Perception
from robots.libero.cameras import WRIST
from robots.libero.control import JOINTS
from robots.libero.fidelity import SCENE, StockCameras
from robots.libero.simulator import Simulator
from skills.interaction import MAX_STEPS

OUT_OF_ORDER, OUT_OF_STEPS = "out of order", "out of steps"


class Rollout:
    """It starts in a scene that has settled."""

    def __init__(self, trial: Trial, simulator: Simulator, truth: Perception) -> None:
        self._simulator, self._skills, stored = simulator, trial.skills, trial.task.initial_states
        self.judge, self.instruction = Judge(simulator, truth, trial.task, trial.options.kinds), _words(trial, truth)
        self._limit = trial.options.max_steps or (step_limit(stored) if stored else MAX_STEPS * len(trial.skills))
        self.steps = self.passed = 0
        self.halted: str | None = None  # why it ended short of its goal
        self.finished = not trial.skills  # every skill has passed, and the goal holds
        self._height = self.judge.height(trial.skills[0]) if trial.skills else 0.0
        self._early = self._held_early()

    @property
    def progress(self) -> float:
        return self.passed / len(self._skills) if self._skills else 1.0

    @property
    def skill(self) -> str:
        return self._skills[min(self.passed, len(self._skills) - 1)].instruction if self._skills else ""

    def step(self, action: Array) -> None:
        self._simulator.step(action)
        self.steps += 1
        if self.halted:
            return
        skills, judge = self._skills, self.judge
        while self.passed < len(skills) and judge.published(skills[self.passed], self._height):
            self.passed += 1
            self._height = judge.height(skills[min(self.passed, len(skills) - 1)])
        before, self._early = self._early, self._held_early()
        self.finished = self.passed == len(skills) and judge.goal_holds()
        if any(held and before.get(position) is False for position, held in self._early.items()):
            self.halted = OUT_OF_ORDER
        elif self.steps >= self._limit and not self.finished:
            self.halted = OUT_OF_STEPS

    def observe(self, cameras: Callable[[], StockCameras], size: int) -> dict[str, np.ndarray]:
        from robosuite.utils.transform_utils import quat2axisangle

        data = self._simulator.data
        rotation = quat2axisangle(np.roll(data.body("robot0_right_hand").xquat, -1))
        state = np.concatenate([self._simulator.gripper().pose[:3, 3], rotation, data.qpos[JOINTS : JOINTS + 2]])
        views = {"image": SCENE, "wrist_image": WRIST} if size else {}
        return {"state": state.astype(np.float32)} | {key: cameras().picture(view, size) for key, view in views.items()}

    def _held_early(self) -> dict[int, bool]:
        """By position, whether each later result holds. Only the next one for each object or joint is looked at."""
        upcoming: dict[str, int] = {}
        for position in range(self.passed, len(self._skills)):
            if not self._skills[position].picks:
                upcoming.setdefault(self._skills[position].subject, position)
        return {at: self.judge.published(self._skills[at], 0) for at in upcoming.values() if at > self.passed}


def _words(trial: Trial, truth: Perception) -> str:
    """The task's sentence for the order or, failing that, its skills, with where each thing is that has a twin."""
    task, layout = trial.task, trial.task.layout
    if trial.order in task.instructions or [trial.order] == list(task.orders):
        return task.instructions.get(trial.order, task.instruction)
    names, places, parts = labels(layout), whereabouts(layout, truth.scene()), []
    counts = Counter(names.values())
    for skill in trial.skills:
        if not skill.picks:
            owners = filter(None, map(layout.owner, filter(None, (skill.subject, skill.target))))
            twins = [f"the {names[n]} that starts {', '.join(places[n])}" for n in owners if counts[names[n]] > 1]
            parts.append(f"{skill.instruction} ({'; '.join(twins)})" if twins else skill.instruction)
    return ", then ".join(parts)
