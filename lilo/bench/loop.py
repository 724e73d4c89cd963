"""How well the 30 Hz loop keeps time while the policy acts, over whole episodes on the wall clock."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lilo.policies.loading import load_policy
from lilo.records import Trial
from lilo.rigs.episode import play
from orchestrator.events import Event, Stage, StageStarted
from perception.poses import Array
from robots.drivers import RATE
from robots.interface import RobotFault


@dataclass
class LoopTiming:
    """It stands in for `policy`, and must hear the events and the ticks."""

    policy: Any
    sent: int = 0
    due: float = 0  # the ticks that a perfect clock would have had meanwhile
    latencies: list[float] = field(default_factory=list)  # from the earliest that each observation can have begun
    _last: float | None = None  # the last tick or, before the first, the start of the interaction
    _ticking: bool = False
    _asked: bool = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self.policy, name)

    @property
    def missed(self) -> float:
        """As a share. A late tick is never made up for, so each delay counts."""
        return max(0, 1 - self.sent / self.due)

    def act(self, observation: Any) -> Array:
        self._asked = True
        return self.policy.act(observation)

    def on_event(self, event: Event) -> None:
        interacting = isinstance(event, StageStarted) and event.stage is Stage.INTERACTING
        self._last, self._ticking = time.perf_counter() if interacting else None, False

    def on_tick(self, _: object) -> None:
        if self._last is not None:
            now = time.perf_counter()
            self.latencies += [now - self._last] * self._asked
            self.sent, self.due = self.sent + self._ticking, self.due + self._ticking * RATE * (now - self._last)
            self._last, self._ticking, self._asked = now, True, False


def time_loop(trials: Sequence[Trial]) -> LoopTiming:
    policy: Any = trials[0].options.policy
    guide, policy = load_policy(policy)
    timing = LoopTiming(policy)
    for trial in trials:
        episode, _ = play(trial, guide, timing, [timing.on_event], timing.on_tick, real_time=True)
        if episode.interrupted:
            raise KeyboardInterrupt
        if episode.stopped:
            raise RobotFault(episode.stopped)
    if not timing.sent:
        raise RobotFault("The arm reached no approach pose, so the policy never ran. Try the task with `lilo run`.")
    return timing
