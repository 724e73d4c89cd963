"""Keeping the newest answer of a device that takes its time over each."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from robots.interface import RobotFault

Answer = TypeVar("Answer")

_CLOSING_SECONDS = 2


class Polled(Generic[Answer]):
    """Calls `ask` in a thread, over and over, until it is closed or `ask` raises."""

    _newest: Answer

    def __init__(self, name: str, ask: Callable[[], Answer]) -> None:
        self._name, self._ask = name, ask
        self._error: Exception | None = None
        self._answered, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._poll, name=name, daemon=True)
        self._thread.start()

    def newest(self, patience: float = 10) -> Answer:
        """`patience` is the seconds that the first answer may take."""
        if not self._answered.wait(patience) or self._error:
            cause = " ".join(str(self._error or "no answer").split())
            raise RobotFault(f"Lost {self._name} ({cause}). Check its cable, and that nothing else is using it.")
        return self._newest

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_CLOSING_SECONDS)

    def _poll(self) -> None:
        while not (self._closing.is_set() or self._error):
            try:
                self._newest = self._ask()
            except Exception as error:
                self._error = error
            self._answered.set()
