"""The Franka's arm and the Franka Hand, through franky. Its own thread keeps the 1 kHz loop."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from perception.poses import Array
from robots.clock import Clock
from robots.drivers import Reading, import_sdk
from robots.franka.model import HAND
from robots.interface import RobotFault, SetupError
from robots.polling import Polled

_ACCELERATION, _JERK = 0.4, 0.1  # shares of the arm's own limits
_CATCHING_UP = 1.05  # times the speed limit
_LEAD_MILLISECONDS = 70  # to reach a target: the next one comes before the arm would have to brake
_STOPPING_SECONDS = 3.0
_RESENDS = 8  # of one target
_DRIFT = 1.01  # the robot's clock may run this much slower than ours
_MODES = {
    "Guiding": "is being guided. Let go of it.",
    "UserStopped": "has its stop button pressed, or is in programming mode. Release it.",
    "Reflex": "has stopped by reflex. Clear its way, and acknowledge the error in Desk.",
}
_FINGER_SPEED, _NEWTONS = 0.1, 70


@contextmanager
def _connecting(franky: Any, what: str) -> Iterator[None]:
    try:
        yield
    except franky.IncompatibleVersionException:
        raise SetupError(f"{what} needs franky built for another libfranka. docs/franka.md says which.") from None
    except franky.RealtimeException:
        raise SetupError(f"{what} needs a PREEMPT_RT kernel and the right to use it. See docs/franka.md.") from None
    except (franky.NetworkException, franky.CommandException, franky.ProtocolException) as error:
        remedy = "Check the address, unlock the joints in Desk, and activate FCI."
        raise SetupError(f"Cannot connect to {what[0].lower()}{what[1:]} ({_one_line(error)}). {remedy}") from None


def _one_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


class Franka:
    """Implements `ArmDriver`. `joint_speed`, in rad/s, also limits franky's own motion generator, as a second line."""

    def __init__(self, address: str, clock: Clock, joint_speed: float, realtime: bool) -> None:
        self._franky = franky = import_sdk("franky", "franka")
        dynamics = franky.RelativeDynamicsFactor(1, _ACCELERATION, _JERK)
        kernel = franky.RealtimeConfig.Enforce if realtime else franky.RealtimeConfig.Ignore
        with _connecting(franky, f"The Franka at {address}"):
            self._robot = franky.Robot(address, dynamics, realtime_config=kernel)
        speeds = self._robot.joint_velocity_limit
        speeds.set(np.minimum(speeds.get(), _CATCHING_UP * joint_speed))
        self._clock, self._stamp, self._time = clock, -np.inf, 0.0
        self._target, self._resends = np.empty(0), 0

    def read(self) -> Reading:
        with self._talking():
            with self._replanning():
                self._robot.poll_motion()  # raises what the control thread has met
            state = self._robot.state
        stamp = state.time.to_sec()  # a state that is not renewed grows old
        self._stamp, self._time = stamp, min(self._clock.now(), self._time + _DRIFT * (stamp - self._stamp))
        problem = _MODES.get(state.robot_mode.name)
        if not problem and state.robot_mode.name not in ("Idle", "Move"):
            problem = "is not ready. Unlock its joints in Desk."
        return Reading(np.array(state.q), self._time, problem and f"The Franka {problem}")

    def start(self) -> None:
        """An error is left for a person to acknowledge, so there is nothing to do."""

    def move(self, target: Array) -> None:
        """Each target is to be reached at rest, so the arm can always stop at the last."""
        if not np.array_equal(target, self._target):
            self._target, self._resends = target, 0
            with self._talking(), self._replanning():
                self._send(target)

    def stop(self, joints: Array | None) -> None:
        self._target = np.empty(0)
        with suppress(RobotFault), self._talking():  # a Franka that has lost its control loop brakes by itself
            if self._robot.is_in_control:
                self._robot.move(self._franky.JointStopMotion(), asynchronous=True)
            self._robot.join_motion(_STOPPING_SECONDS)

    def close(self) -> None:
        self.stop(None)
        del self._robot  # it takes one connection at a time

    def _send(self, target: Array) -> None:
        franky = self._franky
        waypoint = franky.JointWaypoint(target, minimum_time=franky.Duration(_LEAD_MILLISECONDS))
        self._robot.move(franky.JointWaypointMotion([waypoint], return_when_finished=False), asynchronous=True)

    @contextmanager
    def _replanning(self) -> Iterator[None]:
        """franky's motion generator now and then fails on a valid target, and the arm brakes. It is asked again."""
        try:
            yield
        except RuntimeError as error:
            if self._resends == _RESENDS or not len(self._target) or "Motion planner failed" not in str(error):
                raise
            self._resends += 1
            self._send(self._target)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        franky = self._franky
        try:
            yield
        except franky.NetworkException as error:
            raise RobotFault(f"Lost the Franka ({_one_line(error)}). Check its cable.") from None
        except (franky.ControlException, franky.CommandException, franky.InvalidOperationException) as error:
            raise RobotFault(f"The Franka stopped ({_one_line(error)}). Clear the cause, and look in Desk.") from None
        except RuntimeError as error:  # franky has no class for its motion generator's failures
            raise RobotFault(f"franky failed ({_one_line(error)}), and the Franka stopped. Run again.") from None


class FrankaHand:
    """Implements `Device`. It finishes one stroke before it takes another, and holds with force only after a grasp."""

    def __init__(self, address: str, clock: Clock, force: float) -> None:
        franky = import_sdk("franky", "franka")
        with _connecting(franky, f"The Franka Hand at {address}"):
            self._hand = franky.Gripper(address)
        self._clock, self._force = clock, _NEWTONS * force
        self._errors = franky.CommandException, franky.NetworkException
        self._stroke: Any = None
        self._goal = np.inf
        self._readings = Polled("the Franka Hand", self._measure)

    def read(self) -> Reading:
        return self._readings.newest()

    def start(self) -> None:
        """Homing is left to Desk, since it would drop what the hand holds."""

    def move(self, target: Array) -> None:
        goal = float(target[0])
        if abs(goal - self._goal) < 0.005 or (self._stroke and not self._stroke.wait(0)):
            return
        try:
            if self._stroke:
                self._stroke.get()  # raises what the last stroke met
        except self._errors as error:
            raise RobotFault(f"The Franka Hand stopped ({_one_line(error)}). Home it in Desk.") from None
        if goal < self.read().values[0]:
            self._stroke = self._hand.grasp_async(goal, _FINGER_SPEED, self._force, HAND.max_opening, HAND.max_opening)
        else:
            self._stroke = self._hand.move_async(goal, _FINGER_SPEED)
        self._goal = goal

    def close(self) -> None:
        self._readings.close()
        del self._hand

    def _measure(self) -> Reading:
        state = self._hand.state
        unhomed = "The Franka Hand has not been homed. Do that in Desk." if state.max_width < 0.01 else None
        return Reading(np.array([state.width]), self._clock.now(), unhomed)
