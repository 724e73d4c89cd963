"""The one layer that every command passes on its way to a driver.

A command is a position at most one tick's travel from the last. So whatever stops the commands, even the death of the
process, stops the arm.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NoReturn, TypeVar

import numpy as np

from perception.poses import Array, distance_between
from robots.clock import Clock, wait
from robots.drivers import PERIOD, RATE, ArmDriver, Device, Reading
from robots.interface import RobotFault
from robots.limits import Limits

Answer = TypeVar("Answer")

MAX_JUMP = np.radians(25)
STATE_AGE, PICTURE_AGE = 0.25, 0.5  # seconds after which each is stale
_GRACE = 0.5  # seconds that a fresh one is then waited for
_LEAD, _JOINT_LEAD = 0.04, 0.2  # metres and radians that a command may be ahead of the arm
_STUCK = 1.0  # seconds that the arm may stay further behind than that
_ASTRAY = 2 * _JOINT_LEAD  # no command explains a joint that is further than this from its target
_OUT_OF_RANGE = 0.1  # radians: an arm that has sagged less far past a limit is eased back


@dataclass(frozen=True)
class State:
    joints: Array
    opening: float
    time: float
    fault: str | None


class Guard:
    """`confirm` comes before the first motion, and refuses by raising. `cameras` tell when each last took a picture."""

    def __init__(
        self,
        limits: Limits,
        driver: ArmDriver,
        gripper: Device,
        clock: Clock,
        confirm: Callable[[], None],
        cameras: Mapping[str, Callable[[], float]],
    ) -> None:
        self.limits, self.clock, self._confirm, self._cameras = limits, clock, confirm, cameras
        self._driver, self._gripper = driver, gripper
        self.opening: float | None = None  # the last that was commanded
        self._target: Array | None = None
        self._confirmed, self._started, self._due = False, False, -np.inf
        self._halted: str | None = None
        self._history: deque[State] = deque(maxlen=4 * RATE)

    @property
    def target(self) -> Array:
        """The joint angles that were last commanded, or else the present ones."""
        return self.limits.clip(self.state().joints) if self._target is None else self._target

    def state(self) -> State:
        """The arm and the gripper as they are now. It moves nothing."""
        with self._holding_on_error():
            return self._read()

    def joints_at(self, moment: float) -> Array:
        """Between the states that were read of late."""
        self.state()
        times, joints = zip(*((state.time, state.joints) for state in self._history), strict=True)
        return np.array([np.interp(moment, times, angles) for angles in np.transpose(joints)])

    def check_camera(self, name: str) -> None:
        """Halt unless its newest picture is fresh."""
        problem = f"The camera {name} has stopped sending pictures. Check its cable."
        wait(self.clock, 0)
        self._insist(self._cameras[name], lambda taken: self.clock.now() - taken <= PICTURE_AGE, problem)

    def check(self, joints: Array, opening: float = 0) -> None:
        """Halt at a target that no sane source would give."""
        if joints.shape != self.target.shape or not np.isfinite([*joints, opening]).all():
            self.halt(f"A command was not {len(self.target)} finite joint angles and an opening. Check the policy.")
        if (jump := abs(joints - self.target)).max() > MAX_JUMP:
            self.halt(
                f"Joint {jump.argmax() + 1} was asked to jump {np.degrees(jump.max()):.3g} degrees in one step, and "
                "the limit is 25. Check the units and the frame of the actions."
            )

    def command(self, joints: Array, opening: float | None = None) -> bool:
        """At the next tick, go as far towards `joints` as the limits allow. Returns whether that was all the way."""
        with self._holding_on_error():
            self.start()
            self.check(joints, opening or 0)
            self._wait_for_arm()
            self._target = self._allowed(joints)
            self._driver.move(self._target)
            if (opening := self.opening if opening is None else opening) is not None:
                self.grip(opening)
        return bool(np.array_equal(self._target, joints))

    def grip(self, opening: float) -> None:
        """Command the gripper alone, and at once."""
        self.start_gripper()
        if not np.isfinite(opening):
            self.halt("The gripper's opening was not a finite number. Check the policy.")
        self.opening = float(np.clip(opening, 0, self.limits.arm.hand.max_opening))
        self._gripper.move(np.array([self.opening]))

    def start_gripper(self) -> None:
        """Ask for confirmation, unless that has been given."""
        if self._halted:
            raise RobotFault(self._halted)
        if not self._confirmed:
            self._check_cameras()
            self._confirm()
            self._gripper.start()
            self._confirmed = True

    def start(self) -> None:
        """Ask for confirmation and power up, unless that has been done."""
        self.start_gripper()
        if not self._started:
            joints = self.state().joints
            if (beyond := abs(joints - self.limits.clip(joints))).max() > _OUT_OF_RANGE:
                self.halt(f"Joint {beyond.argmax() + 1} is outside its range. Guide the arm back by hand.")
            self._driver.start()
            self._started = True

    def hold(self) -> None:
        """Stop where the arm is. The gripper is left to its last command, so it keeps what it holds."""
        if self._target is not None:
            joints = None
            with suppress(Exception):
                reading = self._driver.read()
                joints = self.limits.clip(reading.values) if self._is_fresh(reading) else None
            self._target = None
            self._driver.stop(joints)

    def halt(self, reason: str) -> NoReturn:
        """Hold, and refuse every later command."""
        self._halted = reason
        self.hold()
        raise RobotFault(reason)

    @contextmanager
    def _holding_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._halted = self._halted or str(error) or "The robot was interrupted."
            self.hold()
            raise

    def _read(self) -> State:
        wait(self.clock, 0)
        arm, gripper = self._fresh("The arm", self._driver), self._fresh("The gripper", self._gripper)
        state = State(arm.values, float(gripper.values[0]), arm.time, arm.fault or gripper.fault)
        if not self._history or state.time > self._history[-1].time + PERIOD / 4:
            self._history.append(state)
        return state

    def _fresh(self, name: str, device: Device) -> Reading:
        problem = f"{name} has stopped reporting its state. Check its power and its cable."
        return self._insist(device.read, self._is_fresh, problem)

    def _is_fresh(self, reading: Reading) -> bool:
        return bool(np.isfinite(reading.values).all() and self.clock.now() - reading.time <= STATE_AGE)

    def _insist(self, ask: Callable[[], Answer], is_fresh: Callable[[Answer], bool], problem: str) -> Answer:
        """A device's thread may only have been starved, as it is while MPLib plans. Nothing is sent meanwhile."""
        for _ in range(round(_GRACE * RATE)):
            if is_fresh(answer := ask()):
                return answer
            wait(self.clock, PERIOD)
        return self.halt(problem)

    def _check_cameras(self) -> None:
        for name in self._cameras:
            self.check_camera(name)

    def _wait_for_arm(self) -> None:
        """Until the next tick at which the arm is well, and close behind its target."""
        limits = self.limits
        for _ in range(round(_STUCK * RATE)):
            self._due = max(self._due + PERIOD, self.clock.now())  # a late tick is not made up for
            self.clock.wait_until(self._due)
            self._check_cameras()
            state, target = self._read(), self.target
            if state.fault:
                self.halt(state.fault)
            if (behind := abs(target - state.joints)).max() > _ASTRAY:
                self.halt(f"Joint {behind.argmax() + 1} has strayed from its command. Find out what moved it.")
            lead = distance_between(limits.pose(state.joints), limits.pose(target))
            if lead <= _LEAD and behind.max() <= _JOINT_LEAD:
                return
        self.halt("The arm does not follow its commands. Look for something in its way.")

    def _allowed(self, joints: Array) -> Array:
        limits, last = self.limits, self.target
        joints = limits.clip(joints)
        while (seconds := limits.seconds(last, joints)) > PERIOD:
            joints = last + (joints - last) * 0.999 * PERIOD / seconds
        return joints if (limits.trespass(joints) <= limits.trespass(last)).all() else last  # it may always back out
