"""The time that a robot runs on. A simulated one brings its own."""

import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float:
        """In seconds. It never runs backwards."""

    def wait_until(self, moment: float) -> None:
        """Return at `moment`, or at once if that has passed. A simulated world catches up here."""

    def when(self, stamp: float) -> float:
        """The moment that a device's time stamp stands for."""


class WallClock:
    def now(self) -> float:
        return time.monotonic()

    def wait_until(self, moment: float) -> None:
        time.sleep(max(0, moment - self.now()))

    def when(self, stamp: float) -> float:
        """Devices stamp in Unix time, which may be set at any moment, so only a stamp's age is used."""
        return self.now() - (time.time() - stamp)


def wait(clock: Clock, seconds: float) -> None:
    clock.wait_until(clock.now() + seconds)
