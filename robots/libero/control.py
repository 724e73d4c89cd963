"""robosuite's OSC_POSE law and gripper ramp for one physics substep, in one compiled call.

The arm owns the model's first seven joints and actuators, and the fingers the next two.
"""

import numpy as np
from numpy.typing import NDArray

from perception.jit import compiled
from perception.poses import Array

JOINTS = 7
_STIFFNESS, _POSTURE_STIFFNESS = 150.0, 10.0  # both critically damped
_GRIPPER_RAMP = 0.01  # per substep, on a scale from -1 to 1


@compiled
def jacobian(position: Array, anchors: Array, axes: Array) -> Array:
    """(6, 7): linear then angular velocity at `position` per unit speed of each joint."""
    result = np.empty((6, JOINTS))
    for joint in range(JOINTS):
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            result[i, joint] = axes[joint, j] * (position[k] - anchors[joint, k])
            result[i, joint] -= axes[joint, k] * (position[j] - anchors[joint, j])
            result[3 + i, joint] = axes[joint, i]
    return result


@compiled
def drive(
    goal: Array,
    grip: float,
    fingers: Array,
    home: Array,
    position: Array,
    rotation: Array,
    anchors: Array,
    axes: Array,
    sparse_mass: Array,
    qpos: Array,
    qvel: Array,
    bias: Array,
    ranges: Array,
    ctrl: Array,
) -> None:
    """Write to `ctrl` the commands that pull the gripper to the pose `goal`, and ramp `fingers` towards `grip`."""
    jac = jacobian(position, anchors, axes)
    mass = np.empty((JOINTS, JOINTS))
    for row in range(JOINTS):  # MuJoCo stores each row from the diagonal back to the root
        for back in range(row + 1):
            mass[row, row - back] = mass[row - back, row] = sparse_mass[row * (row + 1) // 2 + back]
    mobility = _product(jac, _solve(mass, jac.T))

    velocity = _product(jac, qvel[:JOINTS].reshape(JOINTS, 1))
    pull = np.empty((6, 1))
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        twist = 0.0
        for column in range(3):
            twist += rotation[j, column] * goal[k, column] - rotation[k, column] * goal[j, column]
        pull[i, 0], pull[3 + i, 0] = goal[i, 3] - position[i], twist / 2
    pull = _STIFFNESS * pull - 2 * np.sqrt(_STIFFNESS) * velocity
    posture = _POSTURE_STIFFNESS * (home - qpos[:JOINTS]) - 2 * np.sqrt(_POSTURE_STIFFNESS) * qvel[:JOINTS]
    lean = posture.reshape(JOINTS, 1)

    # Position and orientation are uncoupled; the lean towards home is kept out of the gripper's motion.
    wrench = np.vstack((_solve(mobility[:3, :3], pull[:3]), _solve(mobility[3:, 3:], pull[3:])))
    torque = _product(jac.T, wrench - _solve(mobility, _product(jac, lean))) + _product(mass, lean)
    for joint in range(JOINTS):
        ctrl[joint] = min(max(torque[joint, 0] + bias[joint], ranges[joint, 0]), ranges[joint, 1])

    for finger in range(2):
        fingers[finger] = min(max(fingers[finger] + (2 * finger - 1) * _GRIPPER_RAMP * np.sign(grip), -1.0), 1.0)
        low, high = ranges[JOINTS + finger]
        ctrl[JOINTS + finger] = 0.5 * (high + low) + 0.5 * (high - low) * fingers[finger]


@compiled
def mark_contacts(pairs: NDArray[np.int32], owners: NDArray[np.int32], touched: NDArray[np.bool_]) -> None:
    """Set `touched[a, b]` for the owners of each pair of geoms in contact."""
    for index in range(len(pairs)):
        first, second = owners[pairs[index, 0]], owners[pairs[index, 1]]
        touched[first, second] = touched[second, first] = True


# At these sizes, plain loops take a fraction of the time of calls into BLAS and LAPACK.
@compiled
def _product(left: Array, right: Array) -> Array:
    result = np.zeros((left.shape[0], right.shape[1]))
    for i in range(left.shape[0]):
        for j in range(right.shape[1]):
            for k in range(left.shape[1]):
                result[i, j] += left[i, k] * right[k, j]
    return result


@compiled
def _solve(matrix: Array, right: Array) -> Array:
    """Gauss-Jordan elimination, for a positive definite matrix."""
    matrix, result = matrix.copy(), right.copy()
    for pivot in range(len(matrix)):
        for row in range(len(matrix)):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                for column in range(pivot, len(matrix)):
                    matrix[row, column] -= factor * matrix[pivot, column]
                for column in range(result.shape[1]):
                    result[row, column] -= factor * result[pivot, column]
    for row in range(len(matrix)):
        for column in range(result.shape[1]):
            result[row, column] /= matrix[row, row]
    return result
