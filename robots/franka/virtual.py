"""franky-sim in a process of its own, and a virtual world whose arm copies it. `python -m` runs the server."""

import fcntl
import os
import select
import socket
import struct
import subprocess
import sys
import tempfile
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from robots.drivers import import_sdk
from robots.interface import SetupError

if TYPE_CHECKING:
    from robots.virtual.world import World

ADDRESS = "127.0.0.1"
ISOLATE = "unshare --map-root-user --net"
_TIME, _JOINTS, _STOP, _SIZE = 0, slice(1, 8), 8, 9  # what the two processes share
_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1
_STARTING_SECONDS, _STALLED_SECONDS = 120, 3
_ANSWER_SECONDS = 0.1  # libfranka sends no command as a motion starts or ends


class FrankySim:
    """Its time is the robot's clock, so a slow machine only makes everything slow."""

    def __init__(self, joints: np.ndarray) -> None:
        import_sdk("franky_sim", "franka-sim")
        _raise_loopback_alone()
        with tempfile.NamedTemporaryFile() as file:
            self._shared = np.memmap(file, float, "w+", shape=_SIZE)
            self._shared[_JOINTS] = joints
            self.process = subprocess.Popen([sys.executable, "-m", __name__, file.name], start_new_session=True)
            deadline = time.monotonic() + _STARTING_SECONDS
            while not self.now():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.close()
                    raise SetupError("franky-sim did not start. See its message above, and `lilo doctor`.")
                time.sleep(0.05)

    def now(self) -> float:
        return float(self._shared[_TIME])

    def wait_until(self, moment: float) -> None:
        """Or until it has stalled for longer than libfranka waits, which then reports it."""
        seen, since = self.now(), time.monotonic()
        while seen < moment and time.monotonic() - since < _STALLED_SECONDS:
            time.sleep(max(0.001, min(moment - seen, 0.05)))
            seen, since = self.now(), since if self.now() == seen else time.monotonic()

    def when(self, stamp: float) -> float:
        return stamp

    def joints(self) -> np.ndarray:
        """As they truly are, and not as the SDK tells."""
        return np.array(self._shared[_JOINTS])

    def press_stop(self) -> None:
        """Abort the running motion from the robot's side."""
        self._shared[_STOP] = 1

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


class Mirror:
    """Implements `Mechanism`. The copy's motors chase franky-sim's joints, and what it touches does not push back."""

    def __init__(self, source: FrankySim, world: "World") -> None:
        self._source, self._world = source, world

    def drive(self, seconds: float) -> None:
        self._world.aim(self._source.joints())

    def report(self, now: float) -> None:
        """franky-sim does that itself."""


def _raise_loopback_alone() -> None:
    with socket.socket() as handle:
        for _, name in socket.if_nameindex():
            (flags,) = struct.unpack_from("16xH", fcntl.ioctl(handle, _GET_FLAGS, struct.pack("40s", name.encode())))
            if name != "lo" and flags & _UP:
                raise SetupError(f"franky-sim listens on every network interface. Put `{ISOLATE}` before the command.")
            if name == "lo" and not flags & _UP:
                fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", flags | _UP))


def _await_answer(server: Any) -> None:
    """Lose no command to a busy computer. franky would take the arm to have coasted on, which franky-sim's does not."""
    if server.current_motion_id:
        select.select([server._tcp_socket, server._FrankaServer__udp_socket], [], [], _ANSWER_SECONDS)


def _serve(path: str) -> None:
    import pinocchio
    from franky_sim import SimulationServer
    from franky_sim.mujoco_simulator import MujocoSimulator

    pinocchio.Frame.parentJoint = pinocchio.Frame.parent  # its name in the releases that need NumPy 2
    shared, parent = np.asarray(np.memmap(path, float, "r+", shape=_SIZE)), os.getppid()
    with MujocoSimulator() as simulator:
        robot = simulator.add_robot(shared[_JOINTS].tolist())
        with SimulationServer(simulator, [ADDRESS]) as server:
            while os.getppid() == parent:
                if shared[_STOP]:
                    robot.server.stop_motion()
                    shared[_STOP] = 0
                _await_answer(robot.server)
                server.run_once()
                shared[_JOINTS] = simulator.data.qpos[:7]
                shared[_TIME] += 0.001


if __name__ == "__main__":
    _serve(sys.argv[1])
