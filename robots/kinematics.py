"""Forward and inverse kinematics of a serial arm whose joints turn about their own z axes."""

import numpy as np

from perception.algebra import jacobian, product, solve, twist
from perception.jit import compiled
from perception.poses import Array, Pose

_ITERATIONS = 60
_LONGEST_STEP = 0.5  # radians
_LEAN = 0.6  # the share of the way to the home posture that each iteration asks for


@compiled
def link_poses(offsets: Pose, joints: Array) -> Pose:
    """In the base's frame, each joint's link and then the gripper."""
    poses = np.zeros_like(offsets)
    for link in range(len(offsets)):
        for row in range(4):
            for column in range(4):
                for k in range(4):
                    parent = poses[link - 1, row, k] if link else 1.0 * (row == k)
                    poses[link, row, column] += parent * offsets[link, k, column]
            if link < len(joints):
                x, y, cos, sin = poses[link, row, 0], poses[link, row, 1], np.cos(joints[link]), np.sin(joints[link])
                poses[link, row, 0], poses[link, row, 1] = cos * x + sin * y, cos * y - sin * x
    return poses


@compiled
def settle(offsets: Pose, mobility: Array, home: Array, goal: Pose, near: Array) -> tuple[Array, bool]:
    """The posture, found from `near`, in which a controller that leans towards `home` holds the gripper at `goal`.

    A seven-jointed arm has many postures for a pose, and only the one that it will really take is worth checking.
    """
    count = len(near)
    joints, lean, error = near.copy(), np.empty((count, 1)), np.empty((6, 1))
    for _ in range(_ITERATIONS):
        poses = link_poses(offsets, joints)
        pose, trace, sine, miss, longest = poses[-1], 0.0, 1e-24, 0.0, 0.0
        for i in range(3):
            error[i, 0], error[3 + i, 0] = goal[i, 3] - pose[i, 3], twist(pose, goal, i)
            sine += error[3 + i, 0] ** 2
            trace += pose[i, 0] * goal[i, 0] + pose[i, 1] * goal[i, 1] + pose[i, 2] * goal[i, 2]
        angle = np.arctan2(np.sqrt(sine), (trace - 1) / 2)
        for joint in range(count):
            lean[joint, 0] = _LEAN * (home[joint] - joints[joint])
        jac = jacobian(pose[:3, 3], poses[:count, :3, 3], poses[:count, :3, 2])
        moved, drift = product(mobility, jac.T), product(jac, lean)
        for i in range(6):
            error[i, 0] *= angle / np.sqrt(sine) if i >= 3 else 1.0
            miss = max(miss, abs(error[i, 0]))
            error[i, 0] -= drift[i, 0]
        response = product(jac, moved)
        for i in range(6):
            response[i, i] += 1e-7 + 0.005 * min(miss, 0.2)  # damped, for singular postures on the way
        step = product(moved, solve(response, error))
        for joint in range(count):
            step[joint, 0] += lean[joint, 0]
            longest = max(longest, abs(step[joint, 0]))
        if miss < 2e-4 and longest < 5e-3:
            return joints, True
        for joint in range(count):
            joints[joint] += step[joint, 0] / max(1.0, longest / _LONGEST_STEP)
    return joints, False
