"""Letting others follow what a robot is told."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from perception.poses import Array


class Watched:
    _watchers: tuple[Callable[[Array], None], ...] = ()

    @contextmanager
    def watched_by(self, watcher: Callable[[Array], None]) -> Iterator[None]:
        """Call `watcher` after each step or tick, with the command that was sent."""
        self._watchers += (watcher,)
        try:
            yield
        finally:
            self._watchers = self._watchers[:-1]

    def _announce(self, command: Array) -> None:
        for watcher in self._watchers:
            watcher(command)
