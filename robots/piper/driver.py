"""The Piper and its gripper, through piper_sdk.

Nothing here sends the emergency stop, the reset or the disable command: each lets the arm fall.
"""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np

from perception.poses import Array
from robots.clock import Clock, wait
from robots.drivers import PERIOD, Reading, import_sdk
from robots.interface import RobotFault, SetupError
from robots.piper.model import TOP_SPEED, piper

PER_RADIAN, PER_METRE = 180_000 / np.pi, 1e6  # the wire's units
CAN_CONTROL, TEACHING, JOINT_MOTION, ENABLE = 1, 2, 1, 1
_PATIENCE = 5.0  # seconds
_SUPPORT = "Support the arm, since it will go limp, and switch it off and on."
_PASSING = 4, 6  # statuses that starting ends: an earlier program's bad target, and brakes that are on
_STATUSES = {
    1: f"is in its emergency stop. {_SUPPORT}",
    4: "refused a target outside its own limits. Compare those with docs/piper.md.",
    7: f"met something. Clear its way. {_SUPPORT}",
}
_GRIPPER_FAULTS = 0b101111  # low voltage, a hot motor, too much current, a hot driver, a driver's error


def sdk_for(channel: str) -> Any:
    """The SDK keeps one object for each channel."""
    sdk = import_sdk("piper_sdk", "piper")
    return sdk.C_PiperInterface_V2(channel, judge_flag=False, can_auto_init=False, logger_level=sdk.LogLevel.SILENT)


def listen(channel: str, interface: str) -> Any:
    """Open the bus, and send nothing."""
    sdk = sdk_for(channel)
    try:
        sdk.CreateCanBus(channel, bustype=interface, judge_flag=interface == "socketcan")
    except ConnectionError as error:
        remedy = f"Plug the adapter in, and run `sudo ip link set {channel} up type can bitrate 1000000`."
        raise SetupError(f"Cannot open {channel} ({str(error.__context__).rstrip('.')}). {remedy}") from None
    sdk.ConnectPort(piper_init=False)
    return sdk


def angles(message: Any) -> Array:
    return np.array([getattr(message, f"joint_{number}") for number in range(1, 7)]) / PER_RADIAN


class Piper:
    """Implements `ArmDriver`. `joint_speed`, in rad/s, also sets the firmware's own limit, as a second line."""

    def __init__(self, sdk: Any, clock: Clock, joint_speed: float) -> None:
        self._sdk, self._clock, self._started = sdk, clock, False
        self._percent = min(100, ceil(150 * joint_speed / TOP_SPEED))
        connected = clock.now()
        self._await(
            lambda: self.read().time > connected,
            "sends no joint angles. Check its power and its cable, and that it is not set up as a leader.",
        )
        sdk.SearchPiperFirmwareVersion()
        self._await(lambda: len(str(sdk.GetPiperFirmwareVersion())) >= 8, "does not tell its firmware. Update it.")
        self.firmware: str = sdk.GetPiperFirmwareVersion()

    def read(self) -> Reading:
        joints, status = self._sdk.GetArmJointMsgs(), self._sdk.GetArmStatus()
        time = self._clock.when(min(joints.time_stamp, status.time_stamp))  # the getters repeat their last values
        return Reading(angles(joints.joint_state), time, self._fault(status.arm_status))

    def start(self) -> None:
        if fault := self.read().fault:
            raise RobotFault(fault)
        present = self.read().values.clip(*piper(self.firmware).joints.T)
        self._aim(present)  # the firmware remembers an earlier program's target, and would go to it
        self._await(self._sdk.EnablePiper, "does not enable its motors. Check its power supply.")
        self._await(lambda: self._take_control(present), f"does not take commands from the bus. {_SUPPORT}")
        self._started = True

    def move(self, target: Array) -> None:
        self._sdk.MotionCtrl_2(CAN_CONTROL, JOINT_MOTION, self._percent, 0)
        self._aim(target)

    def stop(self, joints: Array | None) -> None:
        """With no news of the arm, its last target is the best that there is."""
        if joints is not None:
            self.move(joints)

    def _aim(self, target: Array) -> None:
        self._sdk.JointCtrl(*(round(float(angle) * PER_RADIAN) for angle in target))

    def _take_control(self, present: Array) -> bool:
        self.move(present)
        status = self._sdk.GetArmStatus().arm_status
        return bool(status.ctrl_mode == CAN_CONTROL and int(status.arm_status) not in _PASSING)

    def _fault(self, status: Any) -> str | None:
        if (code := int(status.arm_status)) in _PASSING and not self._started:
            code = 0
        if code in _STATUSES:
            return f"The Piper {_STATUSES[code]}"
        if status.ctrl_mode == TEACHING:
            return f"The Piper is in its teaching mode. {_SUPPORT}"
        if code:
            return f"The Piper reports fault {code:#04x}. {_SUPPORT}"
        if self._started and not (status.ctrl_mode == CAN_CONTROL and all(self._sdk.GetArmEnableStatus())):
            return f"The Piper has stopped taking commands. {_SUPPORT}"
        return None

    def _await(self, done: Callable[[], bool], problem: str) -> None:
        deadline = self._clock.now() + _PATIENCE
        while not done():
            if self._clock.now() > deadline:
                raise SetupError(f"The Piper {problem}")
            wait(self._clock, PERIOD)


class PiperGripper:
    """Implements `Device`. `force` is a share of the most that it has."""

    def __init__(self, channel: str, clock: Clock, force: float) -> None:
        self._sdk, self._clock, self._effort = sdk_for(channel), clock, round(5000 * force)

    def read(self) -> Reading:
        message = self._sdk.GetArmGripperMsgs()
        code = message.gripper_state.status_code & _GRIPPER_FAULTS
        fault = f"The Piper's gripper reports fault {code:#04x}. Let it cool, and check its power." if code else None
        opening = max(0, message.gripper_state.grippers_angle) / PER_METRE
        return Reading(np.array([opening]), self._clock.when(message.time_stamp), fault)

    def start(self) -> None:
        """Each command enables it."""

    def move(self, target: Array) -> None:
        self._sdk.GripperCtrl(round(float(target[0]) * PER_METRE), self._effort, ENABLE, 0)
