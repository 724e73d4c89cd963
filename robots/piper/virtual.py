"""A Piper's firmware: it answers CAN frames on python-can's virtual bus, and moves the arm of a virtual world."""

import struct
import time
from collections import deque
from typing import Any

import numpy as np

from robots.drivers import import_sdk
from robots.piper.driver import CAN_CONTROL, PER_METRE, PER_RADIAN, sdk_for
from robots.piper.model import TOP_SPEED, piper
from robots.virtual.world import World

STOP, MODE, JOINT_TARGETS, GRIP, MOTORS, FIRMWARE = 0x150, 0x151, range(0x155, 0x158), 0x159, 0x471, 0x4AF
STATUS, JOINT_ANGLES, GRIPPER, MOTOR_HEALTH = 0x2A1, range(0x2A5, 0x2A8), 0x2A8, range(0x261, 0x267)
FINE, STOPPED, OFF_LIMITS, COLLIDED = 0, 1, 4, 7
_ENABLED = 1 << 6
_NEWTONS = 0.02  # on a finger, for each unit of effort
_FINGER_SPEED = 0.12  # m/s of opening


class VirtualPiper:
    """Implements `Mechanism`. It starts as a real one does: folded, and with its motors off."""

    def __init__(self, world: World, channel: str, firmware: str) -> None:
        self._can, self._world, self._firmware = import_sdk("can", "piper"), world, firmware
        self._bus = self._can.Bus(channel, interface="virtual", preserve_timestamps=True)
        self._sdk, self._ranges = sdk_for(channel), piper(firmware).joints + np.array([-1e-3, 1e-3])
        self.heard: deque[Any] = deque(maxlen=100_000)  # the frames that it was sent
        self.status, self.unplugged = FINE, False  # set these to rehearse a fault
        self._mode, self._percent, self._enabled, self._asked = 0, 0, False, False
        self._target, self._setpoint = world.joints(), world.joints()
        self._opening, self._force = world.opening(), 0.0
        world.power(False)

    def drive(self, seconds: float) -> None:
        while frame := self._bus.recv(0):
            if not self.unplugged:
                self.heard.append(frame)
                self._obey(frame.arbitration_id, bytes(frame.data))
        if not self._enabled:
            self._setpoint = self._world.joints()
        elif self._mode == CAN_CONTROL and self.status in (FINE, OFF_LIMITS):
            reach, way = TOP_SPEED * self._percent / 100 * seconds, self._target - self._setpoint
            self._setpoint = self._setpoint + way * min(1, reach / max(abs(way).max(), 1e-12))
        self._world.aim(self._setpoint)
        self._world.grip(self._opening, self._force, _FINGER_SPEED)

    def report(self, now: float) -> None:
        if self.unplugged:
            return
        pairs = (self._world.joints() * PER_RADIAN).round().astype(int).reshape(3, 2)
        frames = [(name, struct.pack(">ii", *pair)) for name, pair in zip(JOINT_ANGLES, pairs, strict=True)]
        frames += [(name, struct.pack(">HhbBH", 240, 30, 30, _ENABLED * self._enabled, 0)) for name in MOTOR_HEALTH]
        frames += [(FIRMWARE, self._firmware.encode())] * self._asked
        opening = round(self._world.opening() * PER_METRE)
        frames += [(GRIPPER, struct.pack(">ihBx", opening, 0, _ENABLED * (self._force > 0)))]
        frames += [(STATUS, struct.pack(">BBB5x", self._mode, self.status, 1))]
        self._asked = False
        for name, data in frames:
            self._bus.send(self._can.Message(now, name, is_extended_id=False, data=data))
        while self._sdk.get_connect_status() and self._sdk.GetArmStatus().time_stamp != now:
            time.sleep(1e-5)  # the SDK reads in a thread, and simulated time must not outrun it

    def close(self) -> None:
        self._bus.shutdown()

    def _obey(self, name: int, data: bytes) -> None:
        if name in JOINT_TARGETS:
            pair = slice(first := 2 * JOINT_TARGETS.index(name), first + 2)
            target = np.array(struct.unpack(">ii", data)) / PER_RADIAN
            self._target[pair] = target.clip(*self._ranges[pair].T)
            self.status = self.status or OFF_LIMITS * bool((self._target[pair] != target).any())
        elif name == MODE:
            self._mode, self._percent = data[0], data[2]
            self.status = FINE if self.status == OFF_LIMITS else self.status
        elif name == GRIP:
            opening, effort, code = struct.unpack(">iHBx", data)
            self._opening, self._force = opening / PER_METRE, _NEWTONS * effort * (code & 1)
        elif name == MOTORS:
            self._power(data[1] == 2 and self.status != STOPPED)
        elif name == STOP and data[0]:  # 1 stops and 2 resets; either way the arm comes down
            self._mode, self.status = 0, STOPPED if data[0] == 1 else FINE
            self._power(False)
        elif name == FIRMWARE:
            self._asked = True

    def _power(self, enabled: bool) -> None:
        self._enabled = enabled
        self._world.power(enabled)
