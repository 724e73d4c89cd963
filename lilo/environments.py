"""Each order of each built-in task as a Gymnasium environment, such as `lilo/two-mugs.reorder-1-v0`."""

from dataclasses import replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces

from lilo.episodes.rollout import OUT_OF_ORDER, OUT_OF_STEPS, Rollout
from lilo.episodes.world import build, start
from lilo.errors import InputError, choose
from lilo.options import MAX_STEPS, Options
from lilo.plugins import MAX_IMAGE_SIZE
from lilo.records import Trial
from lilo.tasks.library import BUILT_IN, find_task, find_tasks
from robots.libero.fidelity import SCENE, StockCameras
from robots.libero.oracle import Oracle
from robots.libero.simulator import Simulator

Observation = dict[str, np.ndarray]

_STATE_BOUNDS = np.array([3, 3, 3, 7, 7, 7, 0.1, 0.1], np.float32)
_RENDER_SIZE = 256


class Environment(gymnasium.Env[Observation, np.ndarray]):
    """After `reset(seed=s)`, episodes start as the trials of `lilo eval --seed s` do. Rewards sum to progress."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}

    def __init__(
        self,
        task: str | Path,
        order: str | None = None,
        image_size: int = 256,
        max_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        _check_count("image_size", image_size, 0, MAX_IMAGE_SIZE)
        if max_steps is not None:
            _check_count("max_steps", max_steps, 1, MAX_STEPS)
        self._trial = Trial.first(*find_task(task), Options(whole_task=True, max_steps=max_steps), order)
        self._size = image_size
        self._rollout: Rollout | None = None
        self.render_mode = render_mode and choose("render mode", render_mode, self.metadata["render_modes"])
        self.action_space = spaces.Box(-1, 1, (7,), np.float32)
        parts: dict[str, spaces.Space[Any]] = {"state": spaces.Box(-_STATE_BOUNDS, _STATE_BOUNDS)}
        for key in ("image", "wrist_image") if image_size else ():
            parts[key] = spaces.Box(0, 255, (image_size, image_size, 3), np.uint8)
        self.observation_space = cast(spaces.Space[Observation], spaces.Dict(parts))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        trial = replace(self._trial, number=self._trial.number + 1)
        if seed is not None or self._rollout is None:
            trial = replace(trial, number=0, options=replace(trial.options, seed=self.np_random_seed))
        simulator, truth = self._world
        start(trial, simulator).settle()
        self._trial, self._rollout = trial, Rollout(trial, simulator, truth)
        return self._observe(self._rollout)

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if (rollout := self._rollout) is None:
            raise gymnasium.error.ResetNeeded("Call `reset` before `step`.")
        if np.shape(action) != (7,) or np.asarray(action).dtype.kind not in "iuf" or not np.isfinite(action).all():
            raise InputError(f"An action is 7 finite numbers, not {action!r:.100}.")
        before = rollout.progress
        rollout.step(np.asarray(action, float))
        observation, info = self._observe(rollout)
        ended = rollout.finished or rollout.halted == OUT_OF_ORDER
        return observation, rollout.progress - before, ended, rollout.halted == OUT_OF_STEPS, info

    def render(self) -> Any:
        return self._cameras.picture(SCENE, _RENDER_SIZE) if self.render_mode else None

    def close(self) -> None:
        self._rollout = None
        for name in ("_world", "_cameras"):
            vars(self).pop(name, None)

    @cached_property
    def _world(self) -> tuple[Simulator, Oracle]:
        return build(self._trial.task)

    @cached_property
    def _cameras(self) -> StockCameras:
        return StockCameras(self._world[0])

    def _observe(self, rollout: Rollout) -> tuple[Observation, dict[str, Any]]:
        return rollout.observe(lambda: self._cameras, self._size), {
            "instruction": rollout.instruction,
            "skill": rollout.skill,
            "progress": rollout.progress,
            "is_success": rollout.progress == 1,
            "out_of_order": rollout.halted == OUT_OF_ORDER,
        }


def _check_count(name: str, value: object, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"Give `{name}` as one whole number from {least} to {most}, not {value!r}.")


def _register() -> None:
    for name, task in find_tasks(BUILT_IN).items():
        for order in task.orders:
            gymnasium.register(
                f"lilo/{name}.{order}-v0", f"{__name__}:Environment", kwargs={"task": name, "order": order}
            )


_register()
