"""A Robotiq 2F-85's firmware: it answers Modbus RTU on a pseudo-terminal, and moves a virtual world's fingers."""

import os
import struct
import threading
import tty
from collections import deque
from contextlib import suppress

import numpy as np

from robots.franka.model import ROBOTIQ
from robots.franka.robotiq import ACTIVATE, DEVICE, GO, READY, REQUEST, STATUS, STROKE
from robots.virtual.world import World

_READ, _WRITE, _REFUSED = 4, 16, 0x80
_ACTIVATION_SECONDS = 0.5


def with_checksum(frame: bytes) -> bytes:
    crc = 0xFFFF
    for byte in frame:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0xA001 * (crc & 1)
    return frame + struct.pack("<H", crc)


class VirtualRobotiq:
    """Implements `Mechanism`. Its serial port is `port`."""

    def __init__(self, world: World) -> None:
        self._world, self._request, self._activating = world, bytes(6), _ACTIVATION_SECONDS
        self.heard: deque[bytes] = deque(maxlen=100_000)  # the frames that it was sent
        self.fault, self.unplugged = 0, False  # set these to rehearse a fault
        self._line, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        self.port = os.ttyname(self._far_end)
        self.report(0)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def drive(self, seconds: float) -> None:
        action, _, _, position, speed, force = self._request
        self._activating = self._activating - seconds if action & ACTIVATE else _ACTIVATION_SECONDS
        if self._activating <= 0 and action & GO:
            opening = np.interp(position, STROKE, [ROBOTIQ.max_opening, 0])
            self._world.grip(float(opening), 20 + 215 * force / 255, 0.02 + 0.13 * speed / 255)

    def report(self, now: float) -> None:
        self._position = round(float(np.interp(self._world.opening(), [0, ROBOTIQ.max_opening], STROKE[::-1])))

    def close(self) -> None:
        os.close(self._far_end)
        self._thread.join(1)
        os.close(self._line)

    def _serve(self) -> None:
        with suppress(OSError):  # the line was closed
            while frame := os.read(self._line, 256):
                if not self.unplugged and frame[0] == DEVICE and with_checksum(frame[:-2]) == frame:
                    self.heard.append(frame)
                    os.write(self._line, with_checksum(frame[:1] + self._answer(frame)))

    def _answer(self, frame: bytes) -> bytes:
        function, address, count = struct.unpack(">xBHH", frame[:6])
        if (function, address, count) == (_WRITE, REQUEST, 3):
            self._request = frame[7:13]
            if not self._request[0] & ACTIVATE:
                self.fault, self._activating = 0, _ACTIVATION_SECONDS
            return frame[1:6]
        if (function, address, count) == (_READ, STATUS, 3):
            action = self._request[0] & (ACTIVATE | GO)
            state = action | (READY if self._activating <= 0 else 0x10 * (action & ACTIVATE))
            return bytes([_READ, 6, state, 0, self.fault, self._request[3], self._position, 0])
        return bytes([function | _REFUSED, 2])
