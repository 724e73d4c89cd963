"""Worker processes that must not outlive their parent."""

import multiprocessing
import signal
import threading


def end_with_parent() -> None:
    """However the parent ends: a killed one cleans nothing up."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        signal.raise_signal(signal.SIGKILL)

    threading.Thread(target=follow, daemon=True).start()
