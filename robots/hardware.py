"""A position-controlled arm as a `JointRobot`. All that it sends goes through the safety layer."""

from collections.abc import Callable

import numpy as np
from OneEuroFilter import OneEuroFilter

from perception.algebra import jacobian
from perception.poses import Array, make_pose, shifted, turn
from robots.drivers import PERIOD, RATE
from robots.interface import ACTION_SCALE, Arm, GripperState
from robots.kinematics import link_poses, settle
from robots.safety import MAX_JUMP, Guard
from robots.timing import SPARE, trajectory
from robots.watching import Watched

STEP = 0.05  # seconds: an action's length in LIBERO
COVERED = 0.25  # the share of an action's offset that LIBERO's Panda covers in a step, once it is under way
_PANDA_OPENING = 0.08
_FREQUENCY = np.sqrt(150)  # of the critically damped spring with which LIBERO's controller pulls the gripper
_DECAY = np.exp(-_FREQUENCY * STEP)
_SAG = 0.001, 0.04  # radians: an arm that rests this far from its target sags, and is aimed higher by as much
_INSIDE = 0.001  # metres kept from the workspace's faces
_STILL, _STILL_TICKS, _REST_TICKS = 2e-4, 3, 3 * RATE  # radians a tick; for how long; and the longest wait
_FINGER_TICKS, _FINGER_PAUSE, _FINGER_DELAY = 4 * RATE, 8, 36  # the longest stroke, its end, and its latest start


def as_on_panda(openings: Array, widest: float) -> Array:
    """A policy knows an open gripper by the Panda's width. Narrower openings, and so objects' widths, are kept."""
    knee = min(widest, _PANDA_OPENING) - 0.01
    return np.interp(openings, [0, knee, widest], [0, knee, _PANDA_OPENING])


class Hardware(Watched):
    def __init__(self, guard: Guard) -> None:
        self.guard, self._limits = guard, guard.limits
        self._mobility = np.linalg.inv(self.arm.inertia)
        self._ahead: Array | None = None  # where the last action ends, if the ticks have yet to get there
        self._next_tick = PERIOD  # in seconds from there
        self._velocity, self._sag = np.zeros(6), np.zeros_like(self.arm.home)
        self._wish: float | None = None
        self.goal = np.eye(4)  # where the gripper was to be at the end of the last path
        self._filters: list[OneEuroFilter] = []

    @property
    def arm(self) -> Arm:
        return self._limits.arm

    def now(self) -> float:
        return self.guard.clock.now()

    def joints(self) -> Array:
        return self.guard.state().joints

    def gripper(self) -> GripperState:
        state = self.guard.state()
        links = self.arm.world_from_base @ link_poses(self.arm.offsets, state.joints)
        speeds = (state.joints - self.guard.joints_at(state.time - STEP)) / STEP
        velocity = jacobian(links[-1, :3, 3], links[:-1, :3, 3], links[:-1, :3, 2]) @ speeds
        return GripperState(links[-1], velocity, state.opening, self._commanded)

    def heading(self) -> GripperState:
        """A policy that saw the lagging arm would ask again for motion that is already on its way, and overshoot."""
        openings = as_on_panda(np.array([self.guard.state().opening, self._commanded]), self.arm.hand.max_opening)
        return GripperState(self._limits.pose(self._end + self._sag), self._velocity, *openings)

    def step(self, action: Array) -> None:
        """The gripper takes the path that LIBERO's controller would, over more time if the speed limits ask for it."""
        if np.shape(action) != (7,) or not np.isfinite(action).all():
            self.guard.halt("An action was not 7 finite numbers. Check the policy.")
        wish, last_wish = 0 if action[6] > 0 else self.arm.hand.max_opening, self._wish
        self._wish = wish
        if wish == last_wish != self.guard.opening:  # asked twice, since one stray action must not drop an object
            self.work_fingers(wish)
        offset, start = np.clip(action[:6], -1, 1) * ACTION_SCALE, self._end
        drift = (self._velocity - _FREQUENCY * offset) * STEP
        travel = offset + (drift - offset) * _DECAY
        self._velocity = (self._velocity - _FREQUENCY * drift) * _DECAY
        pose = self._limits.pose(start)
        goal = make_pose(pose[:3, 3] + travel[:3], turn(travel[3:]) @ pose[:3, :3])
        below, above = self._limits.overhang(goal, _INSIDE) - self._limits.overhang(pose, _INSIDE)
        goal = np.linalg.solve(self.arm.world_from_base, shifted(goal, below.clip(0) - above.clip(0)))
        joints, found = settle(self.arm.offsets, self._mobility, start, goal, start)
        if not found or abs(joints - start).max() > MAX_JUMP / 2:  # out of reach, or through a singular posture
            joints, self._velocity = start, np.zeros(6)
        self._glide(self._limits.clip(joints), None, STEP)

    def step_joints(self, joints: Array, opening: float | None, seconds: float) -> None:
        self.guard.check(joints, opening or 0)
        if not self._filters:
            self._filters = [OneEuroFilter(1 / seconds, mincutoff=2, beta=2) for _ in joints]
            for smooth, angle in zip(self._filters, self._end, strict=True):
                smooth(angle)
        smoothed = [smooth(angle) for smooth, angle in zip(self._filters, joints, strict=True)]
        self._glide(self._limits.clip(np.array(smoothed)), opening, seconds)

    def follow(self, path: Array, watch: Callable[[], None] = lambda: None) -> None:
        self.goal = self._limits.pose(path[-1])
        if self._run(path, watch) and _SAG[0] < abs(self._sag).max() < _SAG[1]:
            self._run(path[-1:] - self._sag, watch)

    def rest(self) -> None:
        goal, still, before = self._end, 0, self.joints()
        for _ in range(_REST_TICKS):
            self._command(goal)
            now = self.joints()
            still, before = (still + 1) * (abs(now - before).max() < _STILL), now
            if still == _STILL_TICKS:
                break
        self._ahead, self._next_tick, self._velocity, self._filters = None, PERIOD, np.zeros(6), []
        self._sag = before - self.guard.target

    def work_fingers(self, opening: float) -> None:
        """With the arm at rest, open or close until the fingers stop. Real ones are slower than a policy expects."""
        self.rest()
        last, idle = self.guard.state().opening, -_FINGER_DELAY
        for _ in range(_FINGER_TICKS):
            self._command(self.guard.target, opening)
            now = self.guard.state().opening
            last, idle = (now, 0) if abs(now - last) > 0.001 else (last, idle + 1)
            if abs(now - opening) < 0.001 or idle == _FINGER_PAUSE:
                return

    def state(self) -> Array:
        """The time, the joint angles and the opening."""
        state = self.guard.state()
        return np.array([state.time, *state.joints, state.opening])

    @property
    def _end(self) -> Array:
        return self.guard.target if self._ahead is None else self._ahead

    @property
    def _commanded(self) -> float:
        return self.guard.state().opening if self.guard.opening is None else self.guard.opening

    def _run(self, path: Array, watch: Callable[[], None]) -> bool:
        """Returns whether the limits let it get to the end."""
        path = self._limits.clip(np.vstack([self.guard.target, path]))  # a folded arm may rest just out of range
        samples, self._ahead = self._limits.clip(trajectory(path, self._limits)), None
        for joints in samples:
            if not (whole := self._command(joints)):
                break
            watch()
        self.rest()
        return whole

    def _glide(self, end: Array, opening: float | None, seconds: float) -> None:
        """Send the ticks that fall on the way to `end`. Actions and ticks need not come at the same rate."""
        start, self._ahead = self._end, end
        seconds = max(seconds, SPARE * self._limits.seconds(start, end))
        while self._next_tick <= seconds + 1e-9:
            if not self._command(start + (end - start) * self._next_tick / seconds, opening):
                self._ahead, self._next_tick = None, PERIOD
                return
            self._next_tick += PERIOD
        self._next_tick -= seconds

    def _command(self, joints: Array, opening: float | None = None) -> bool:
        whole = self.guard.command(joints, opening)
        self._announce(np.append(self.guard.target, self._commanded))
        return whole
