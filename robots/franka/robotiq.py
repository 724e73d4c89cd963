"""The Robotiq 2F-85, over Modbus RTU."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from perception.poses import Array
from robots.clock import Clock, wait
from robots.drivers import PERIOD, Reading, import_sdk
from robots.franka.model import ROBOTIQ
from robots.interface import RobotFault, SetupError

DEVICE, REQUEST, STATUS = 9, 1000, 2000
ACTIVATE, GO, READY = 0x01, 0x08, 0x31  # bits of the first byte of each
STROKE = (3, 228)  # the usual counts when open, and when shut
_IDLE_LINE = 9  # the fault for a second with no traffic. It keeps its grip, and the next request clears it
_SPEED = 255
_ACTIVATION_SECONDS = 10


class Robotiq:
    """Implements `Device`. `force` is a share of the most that it has."""

    def __init__(self, port: str, clock: Clock, force: float, stroke: tuple[int, int], timeout: float = 0.2) -> None:
        self._modbus = import_sdk("pymodbus", "robotiq")
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # its errors are reported here
        self._client = import_sdk("pymodbus.client", "robotiq").ModbusSerialClient(
            port, baudrate=115200, timeout=timeout, retries=0
        )
        self._port, self._clock, self._force, self._stroke = port, clock, round(255 * force), stroke
        self._started, self._position = False, -1
        self._reading = Reading(np.zeros(1), -np.inf)
        if not self._client.connect():
            raise SetupError(f"Cannot open {port} for the Robotiq. Check the port, and join the group `dialout`.")

    def read(self) -> Reading:
        if self._clock.now() - self._reading.time > PERIOD / 2:  # each request takes milliseconds
            state, code, position = self._status()
            problem = f"reports fault {code:#04x}" if code not in (0, _IDLE_LINE) else None
            problem = problem or ("has lost its activation" if state & READY != READY else None)
            fault = f"The Robotiq {problem}. Free its fingers, and start again." if self._started and problem else None
            opening = np.interp([position], self._stroke, [ROBOTIQ.max_opening, 0])
            self._reading = Reading(opening, self._clock.now(), fault)
        return self._reading

    def start(self) -> None:
        """Activation runs the fingers through their stroke, so one that is ready is left as it is."""
        state, code, _ = self._status()
        if state & READY != READY or code > _IDLE_LINE:
            self._write([0, 0, 0])
            self._write([ACTIVATE << 8, 0, 0])
            deadline = self._clock.now() + _ACTIVATION_SECONDS
            while self._status()[0] & READY != READY:
                if self._clock.now() > deadline:
                    raise RobotFault("The Robotiq does not activate. Free its fingers, and check its power.")
                wait(self._clock, PERIOD)
        self._started = True

    def move(self, target: Array) -> None:
        position = round(float(np.interp(target[0], [0, ROBOTIQ.max_opening], self._stroke[::-1])))
        if position != self._position:
            self._write([(ACTIVATE | GO) << 8, position, _SPEED << 8 | self._force])
            self._position = position

    def close(self) -> None:
        self._client.close()

    def _status(self) -> tuple[int, int, int]:
        """The state's bits, the fault's code, and the fingers' position."""
        state, fault, position = self._ask(self._client.read_input_registers, STATUS, count=3).registers
        return state >> 8, fault >> 8 & 0x0F, position >> 8

    def _write(self, registers: list[int]) -> None:
        self._ask(self._client.write_registers, REQUEST, values=registers)

    def _ask(self, request: Callable[..., Any], address: int, **arguments: Any) -> Any:
        try:
            if not (answer := request(address, device_id=DEVICE, **arguments)).isError():
                return answer
        except (self._modbus.ModbusException, OSError):
            pass
        raise RobotFault(f"The Robotiq does not answer on {self._port}. Check its power and its cable.")
