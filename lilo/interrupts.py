"""Stopping work from outside it, by Ctrl-C or by the clock. Only the main thread can be stopped in these ways."""

import faulthandler
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_GRACE = 30  # seconds


class TimeUp(BaseException):
    """Not an `Exception`, so that a policy's own error handling lets it through."""


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Note a first Ctrl-C instead of raising it, so that work stops where it can be saved. A second one raises."""
    pressed = threading.Event()

    def note(*_: object) -> None:
        if pressed.is_set():
            raise KeyboardInterrupt
        pressed.set()

    with _handling(signal.SIGINT, note):
        yield pressed.is_set


@contextmanager
def time_limit(seconds: float, expendable: bool) -> Iterator[None]:
    """Raise `TimeUp` in the block. An `expendable` process that is stuck in native code, and so cannot, exits."""

    def ring(*_: object) -> None:
        raise TimeUp(f"The episode took over {seconds:g} s. Look for what hangs, or raise --timeout.")

    with _handling(signal.SIGALRM, ring) as handled:
        if expendable:
            faulthandler.dump_traceback_later(seconds + _GRACE, exit=True, file=2)
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds * handled)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            if expendable:
                faulthandler.cancel_dump_traceback_later()


@contextmanager
def _handling(number: int, handler: Callable[..., None]) -> Iterator[bool]:
    if threading.current_thread() is not threading.main_thread():
        yield False
        return
    previous = signal.signal(number, handler)
    try:
        yield True
    finally:
        signal.signal(number, previous)
