"""Reaching: bringing the gripper to an approach pose without touching anything."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from heapq import heappop, heappush

import numpy as np

from perception.boxes import Boxes, clearance, make_boxes
from perception.poses import Array, Pose, angle_between, shifted
from robots.interface import CLOSE, OPEN, GripperState, JointRobot, Robot
from skills.failures import AttemptFailed, Cause
from skills.planning import MotionPlanner
from skills.servo import pose_error, servo
from skills.ways import Way

ARRIVED = 0.008  # metres, with a radian counted as _RADIAN
_RADIAN = 0.11  # the gripper moves this far in the time that it turns by a radian
_SLOW = 0.1  # m/s
_LOOKAHEAD = 0.034
_OFF_COURSE = 0.05
_SLIPPED = 0.01  # fingers that open this much, or close to under a third of their grasp, have lost it
_PATHS_TRIED = 3
_LOCKED = 0.2  # radians past a planning limit
_UNLOCK_STEPS, _RETRACE_STEPS = 40, 20
_STRAIN_COST = 22.0
_EXITS = np.array([[0, 0, 1], [-0.6, 0, 0.8], [0, 0.6, 0.8], [0, -0.6, 0.8], [0.6, 0, 0.8]])
_EXIT_LENGTHS = np.arange(0.02, 0.25, 0.02)


class Reacher:
    def __init__(self, robot: Robot) -> None:
        self._robot, self._planner = robot, MotionPlanner(robot.arm)
        self._arrived: Pose | None = None

    def reach(self, ways: Sequence[Way], cloud: Array, held: Boxes, seed: int) -> Way:
        """Move to the approach pose of the best of `ways`, which come cheapest first, and return that way."""
        planner = self._planner
        planner.observe(cloud, held)
        grip = CLOSE if len(held) else OPEN
        self._unlock(grip)
        if (departure := self._departure(cloud, held)) is None:
            self._retrace(grip)
            raise AttemptFailed(Cause.START_IN_COLLISION)
        causes: list[Cause] = []
        for way, posture in self._by_ease(ways):
            try:
                path = planner.path(departure[-1], planner.clear_goal(posture), seed)
            except AttemptFailed as failure:
                causes.append(failure.cause)
                if causes.count(Cause.NO_PATH) == _PATHS_TRIED:
                    break
            else:
                route = np.array([*departure[:-1], *path])
                poses = np.array([planner.gripper_pose(joints) for joints in route])
                if isinstance(self._robot, JointRobot):
                    self._run(self._robot, route, grip)
                else:
                    self._follow(poses, grip)
                self._arrived = poses[-1]
                return way
        if ways and not causes:
            raise AttemptFailed(Cause.UNREACHABLE)
        raise AttemptFailed(Cause.NO_PATH if Cause.NO_PATH in causes else Cause.GOAL_IN_COLLISION)

    def _by_ease(self, ways: Sequence[Way]) -> Iterator[tuple[Way, Array]]:
        """The reachable ways with their first postures, by cost plus strain. Solves only as many as it has to."""
        waiting: list[tuple[float, int, Array]] = []
        for index, way in enumerate(ways):
            with suppress(AttemptFailed):
                posture, strain = self._planner.posture_for(way.poses)
                later = 0.0 if way.onward is None else self._least_strain(way.onward)
                heappush(waiting, (way.cost + _STRAIN_COST * (strain**2 + later**2), index, posture))
            bound = ways[index + 1].cost if index + 1 < len(ways) else np.inf
            while waiting and waiting[0][0] <= bound:
                _, best, posture = heappop(waiting)
                yield ways[best], posture

    def _least_strain(self, poses: Pose) -> float:
        strains = []
        for pose in poses:
            with suppress(AttemptFailed):
                strains.append(self._planner.posture_for(pose[None])[1])
        if not strains:
            raise AttemptFailed(Cause.UNREACHABLE)
        return min(strains)

    def _unlock(self, grip: float) -> None:
        """Bring back an elbow that has swung through its straight posture, leaving the gripper about where it is.

        Past that posture, pulling the gripper in only jams the elbow, so the direction has to come from the joints.
        """
        robot, planner = self._robot, self._planner
        low, high = robot.arm.limits.T
        pose = robot.gripper().pose
        inward = robot.arm.world_from_base[:3, 3] - pose[:3, 3]
        target = None
        for _ in range(_UNLOCK_STEPS):
            joints = robot.joints()
            if np.maximum(low - joints, joints - high).max() < _LOCKED:
                return
            if target is None:
                target, _ = planner.posture_for(shifted(pose, [0.06 * inward[0], 0.06 * inward[1], 0.02])[None])
            nudge = pose_error(planner.gripper_pose(joints), planner.gripper_pose(joints + 0.01 * (target - joints)))
            robot.step(servo(100 * nudge, np.zeros(6), grip))

    def _departure(self, cloud: Array, held: Boxes) -> list[Array] | None:
        """Joint angles from the present ones to a state that the planner accepts.

        After contact work the hand is often within the planner's margin of something. It may back
        out along a straight line on which it comes no closer to anything than it already is.
        """
        planner, start, gripper = self._planner, self._robot.joints(), self._robot.gripper()
        if not planner.collides(start):
            return [start]
        shape = np.vstack([self._robot.arm.hand.shape(gripper.opening), held])
        nearby = make_boxes(cloud[np.linalg.norm(cloud - gripper.pose[:3, 3], axis=1) < 0.45], 0)
        least_room = min(float(clearance(shape, gripper.pose, nearby)) - 0.002, 0.003)
        for direction in (_EXITS[0], -gripper.pose[:3, 2], *_EXITS[1:]):
            route = [start]
            for pose in shifted(gripper.pose, _EXIT_LENGTHS[:, None] * direction):
                joints = planner.solve(pose, route[-1])
                if joints is None or clearance(shape, pose, nearby) < least_room:
                    break
                route.append(joints)
                if not planner.collides(joints):
                    return route
        return None

    def _retrace(self, grip: float) -> None:
        """With no clear way out, go back towards where the last contact work began, so that the next try can differ."""
        if self._arrived is not None:
            for _ in range(_RETRACE_STEPS):
                gripper = self._robot.gripper()
                self._robot.step(servo(pose_error(gripper.pose, self._arrived) / 2, gripper.velocity, grip))

    def _run(self, robot: JointRobot, route: Array, grip: float) -> None:
        """As a joint trajectory."""
        grasp = robot.gripper().opening
        robot.follow(route, lambda: _check_grasp(robot.gripper(), grip, grasp))
        if _separation(robot.gripper().pose, self._planner.gripper_pose(route[-1])) > ARRIVED:
            raise AttemptFailed(Cause.OFF_COURSE)

    def _follow(self, poses: Pose, grip: float) -> None:
        """Chase a point that stays a little ahead of the gripper on the path.

        An empty hand goes as fast as each axis allows. A full one does not: what slips would be thrown against things.
        """
        norm = np.inf if grip == OPEN else 2
        lengths = np.concatenate([[0], np.cumsum(_separation(poses[:-1], poses[1:], norm))])
        index, grasp = 0, self._robot.gripper().opening
        for _ in range(40 + int(lengths[-1] / 0.005)):
            gripper = self._robot.gripper()
            pose = gripper.pose
            _check_grasp(gripper, grip, grasp)
            if _separation(pose, poses[-1]) < ARRIVED and np.linalg.norm(gripper.velocity[:3]) < _SLOW:
                return
            gaps = _separation(pose, poses[index : np.searchsorted(lengths, lengths[index] + 3 * _LOOKAHEAD) + 1])
            if gaps.min() > _OFF_COURSE:
                break
            index += int(gaps.argmin())
            ahead = min(int(np.searchsorted(lengths, lengths[index] + _LOOKAHEAD)), len(poses) - 1)
            error = pose_error(pose, poses[ahead])
            # Scale both parts alike, so that the gripper does not turn ahead of, or behind, its travel.
            error *= _LOOKAHEAD / max(_LOOKAHEAD, float(_separation(pose, poses[ahead], norm)))
            self._robot.step(servo(error, gripper.velocity, grip, norm))
        raise AttemptFailed(Cause.OFF_COURSE)


def _check_grasp(gripper: GripperState, grip: float, grasp: float) -> None:
    if grip == CLOSE and not 0.3 * grasp < gripper.opening < grasp + _SLIPPED:
        raise AttemptFailed(Cause.DROPPED)


def _separation(start: Pose, end: Pose, norm: float = 2) -> Array:
    return np.maximum(np.linalg.norm((end - start)[..., :3, 3], norm, axis=-1), _RADIAN * angle_between(start, end))
