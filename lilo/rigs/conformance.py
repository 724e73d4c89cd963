"""What every robot must do for the skills to work on it. The same checks run on LIBERO, on hardware and on your own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from lilo.errors import InputError
from lilo.options import LIBERO
from lilo.plugins import import_object, is_reference
from perception.boxes import NO_BOXES
from perception.poses import Array, angle_between, distance_between, make_pose, shifted
from robots.hardware import COVERED
from robots.interface import ACTION_SCALE, CLOSE, OPEN, JointRobot, Robot
from robots.kinematics import link_poses
from skills.failures import AttemptFailed
from skills.reaching import ARRIVED, Reacher
from skills.servo import pose_error, servo
from skills.ways import Way

_PANDA_TASK = "soup-and-cheese"
_WARNING = "The arm will go straight to its home posture and move up to 10 cm from there, and its gripper will close."


class Nonconforming(Exception):
    pass


def conform(robot: Robot) -> Iterator[tuple[str, str | None]]:
    """Each check, with what was wrong if anything was. The robot starts at home, with room around it."""
    for check in CHECKS:
        try:
            check(robot)
        except (Nonconforming, AttemptFailed) as problem:
            yield str(check.__doc__), str(problem)
        else:
            yield str(check.__doc__), None


@contextmanager
def open_robot(name: str) -> Iterator[Robot]:
    """`libero`, a robot file or module:object, at its home posture."""
    if name == LIBERO:
        from lilo.episodes.world import world_for
        from lilo.tasks.library import find_task

        simulator, _ = world_for(find_task(_PANDA_TASK)[1])
        simulator.reset(0)
        simulator.settle()
        yield simulator
    elif is_reference(name) and not Path(name).exists():
        robot = import_object(name)
        if missing := [part for part in ("arm", "joints", "gripper", "step") if not hasattr(robot, part)]:
            raise InputError(f"{name} has no `{missing[0]}`. A robot needs `arm`, `joints`, `gripper` and `step`.")
        yield robot
    else:
        from lilo.rigs.rig import open_rig

        with open_rig(name, _WARNING) as rig:
            rig.robot.follow(rig.robot.arm.home[None])
            yield rig.robot


def _model_fits(robot: Robot) -> None:
    """Its model puts the gripper where it says that it is"""
    arm, pose = robot.arm, robot.gripper().pose
    modelled = arm.world_from_base @ link_poses(arm.offsets, robot.joints())[-1]
    _within("the model's error", distance_between(modelled, pose) + 0.1 * angle_between(modelled, pose), 0.001)


def _grips(robot: Robot) -> None:
    """The gripper closes and opens, and the arm stays still"""
    start = robot.gripper().pose
    _do(robot, np.zeros(6), 16, CLOSE)
    _within("the closed gripper's opening", max(robot.gripper().opening, robot.gripper().commanded_opening), 0.005)
    _do(robot, np.zeros(6), 16)
    _within("what the open gripper lacks", robot.arm.hand.max_opening - robot.gripper().opening, 0.005)
    _within("the arm's drift", distance_between(start, robot.gripper().pose), 0.002)


def _moves_along_axes(robot: Robot) -> None:
    """Actions move and turn it along the world's axes, about as far as in LIBERO"""
    for axis, direction in zip("xyz", np.diag([1, 1, -1]), strict=True):
        motion, start = 0.3 * np.tile(direction, 2) * [1, 1, 1, 0.5, 0.5, 0.5], robot.gripper().pose
        for _ in range(5):
            robot.step(np.append(motion, OPEN))
        if robot.gripper().velocity[:3] @ direction <= 0:
            raise Nonconforming(f"its velocity is not along {axis} as it moves that way")
        _come_to_rest(robot)
        wanted = 5 * COVERED * motion * ACTION_SCALE
        misses = np.linalg.norm((pose_error(start, robot.gripper().pose) - wanted).reshape(2, 3), axis=1)
        if (share := (misses / np.linalg.norm(wanted.reshape(2, 3), axis=1)).max()) > 0.5:
            raise Nonconforming(f"along {axis}, it is off by {share:.0%} of the motion")


def _clips_actions(robot: Robot) -> None:
    """An action beyond 1 counts as 1"""
    start = robot.gripper().pose
    _do(robot, np.array([0, -100, 0, 0, 0, 0]), 1)
    _within("its travel", distance_between(start, robot.gripper().pose), 2 * COVERED * ACTION_SCALE[0])


def _servos(robot: Robot) -> None:
    """In closed loop it settles within 2 mm of a pose"""
    goal = shifted(robot.gripper().pose, [-0.02, 0, -0.01])
    for _ in range(20):
        gripper = robot.heading() if isinstance(robot, JointRobot) else robot.gripper()
        robot.step(servo(pose_error(gripper.pose, goal), gripper.velocity, OPEN))
    _come_to_rest(robot)
    _within("its distance", distance_between(goal, robot.gripper().pose), 0.002)


def _reaches(robot: Robot) -> None:
    """It follows a path that MPLib has planned"""
    arm = robot.arm
    goal = shifted(arm.world_from_base @ link_poses(arm.offsets, arm.home)[-1], [0, -0.05, -0.02])
    far_below = arm.world_from_base[None, :3, 3] - [0, 0, 1]
    Reacher(robot).reach([Way(goal, make_pose()[None], None)], far_below, NO_BOXES, seed=1)
    _within("its distance", distance_between(goal, robot.gripper().pose), ARRIVED)


CHECKS: list[Callable[[Robot], None]] = [_model_fits, _grips, _moves_along_axes, _clips_actions, _servos, _reaches]


def _do(robot: Robot, motion: Array, steps: int, grip: float = OPEN) -> None:
    for _ in range(steps):
        robot.step(np.append(motion, grip))
    _come_to_rest(robot, grip)


def _come_to_rest(robot: Robot, grip: float = OPEN) -> None:
    for _ in range(4):
        robot.step(np.array([0, 0, 0, 1e-6, 0, 0, grip]))  # LIBERO keeps its last goal for a rotation of exactly 0
    if isinstance(robot, JointRobot):
        robot.rest()


def _within(what: str, metres: Array | float, most: float) -> None:
    if not metres <= most:
        raise Nonconforming(f"{what} is {1000 * metres:.1f} mm, and may be {1000 * most:g}")
