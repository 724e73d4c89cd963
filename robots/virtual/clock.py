"""Time in a virtual world. Waiting on this clock is what runs the physics and the devices' firmware."""

from collections.abc import Sequence
from typing import Protocol

from robots.clock import Clock
from robots.drivers import PERIOD
from robots.virtual.world import World

_SLICE = 4  # physics steps between two looks by the firmware


class Mechanism(Protocol):
    def drive(self, seconds: float) -> None:
        """Set the world's motors for the coming moment."""

    def report(self, now: float) -> None:
        """Tell the driver how things stand."""


class WorldClock:
    """It keeps up with `pace`. With none it is in lock step: time passes only while the robot waits."""

    def __init__(self, world: World, mechanisms: Sequence[Mechanism], pace: Clock | None = None) -> None:
        self._world, self._mechanisms, self._pace = world, mechanisms, pace
        self.reached = self._simulated = pace.now() if pace else 1.0  # the SDKs take a time of 0 to mean "never"

    def now(self) -> float:
        return self._pace.now() if self._pace else self.reached

    def wait_until(self, moment: float) -> None:
        if self._pace:
            self._pace.wait_until(moment)
            moment = self._pace.now()
        if moment - self.reached <= (PERIOD / 2 if self._pace else 0):
            return
        timestep = self._world.model.opt.timestep
        while (steps := min(_SLICE, round((moment - self._simulated) / timestep))) > 0:
            for mechanism in self._mechanisms:
                mechanism.drive(steps * timestep)
            self._world.advance(steps)
            self._simulated += steps * timestep
        self._world.refresh()
        self.reached = moment
        for mechanism in self._mechanisms:
            mechanism.report(moment)

    def when(self, stamp: float) -> float:
        return stamp
