"""A Stereolabs ZED. Its SDK needs NumPy 2, so it runs in a process of its own, under the user's own Python."""

import json
import subprocess
from pathlib import Path

import numpy as np

from perception.cameras import Lens
from robots.cameras.mounted import Shot
from robots.clock import Clock
from robots.interface import SetupError

_WORKER = Path(__file__).with_name("zed_worker.py")


class Zed:
    def __init__(self, serial: str, python: Path, size: tuple[int, int], clock: Clock) -> None:
        command = [str(python), str(_WORKER), serial, *map(str, size)]
        try:  # in a session of its own, so that Ctrl-C stops the arm before it stops the camera
            self._process = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
        except OSError as error:
            raise SetupError(f"Cannot run {python} ({error.strerror}). Name the Python that has the ZED SDK.") from None
        assert self._process.stdout
        self._pipe, self._clock, self._shape = self._process.stdout, clock, size[::-1]
        try:
            self.grab()
        except OSError as error:
            self.close()
            raise SetupError(f"Cannot start the ZED {serial}: {error}") from None

    def grab(self) -> Shot:
        header = json.loads(self._pipe.readline() or '{"error": "its process has ended."}')
        if "error" in header:
            raise OSError(header["error"])
        pixels = self._shape[0] * self._shape[1]
        colour = np.frombuffer(self._pipe.read(3 * pixels), np.uint8).reshape(*self._shape, 3)
        depth = np.frombuffer(self._pipe.read(4 * pixels), np.float32).reshape(self._shape)
        depth = np.nan_to_num(depth, posinf=0, neginf=0)
        return Shot(colour.copy(), depth, Lens(*header["lens"]), self._clock.when(header["time"]))

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()
        self._pipe.close()
