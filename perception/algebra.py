"""Compiled algebra for a robot arm. At these sizes, plain loops take a fraction of the time of BLAS and LAPACK."""

import numpy as np

from perception.jit import compiled
from perception.poses import Array


@compiled
def jacobian(position: Array, anchors: Array, axes: Array) -> Array:
    """(6, joints): linear then angular velocity at `position` per unit speed of each joint."""
    result = np.empty((6, len(anchors)))
    for joint in range(len(anchors)):
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            result[i, joint] = axes[joint, j] * (position[k] - anchors[joint, k])
            result[i, joint] -= axes[joint, k] * (position[j] - anchors[joint, j])
            result[3 + i, joint] = axes[joint, i]
    return result


@compiled
def twist(start: Array, end: Array, i: int) -> float:
    """Component `i` of the axis that turns one orientation to another, times the sine of the angle."""
    j, k, total = (i + 1) % 3, (i + 2) % 3, 0.0
    for column in range(3):
        total += start[j, column] * end[k, column] - start[k, column] * end[j, column]
    return total / 2


@compiled
def product(left: Array, right: Array) -> Array:
    result = np.zeros((left.shape[0], right.shape[1]))
    for i in range(left.shape[0]):
        for j in range(right.shape[1]):
            for k in range(left.shape[1]):
                result[i, j] += left[i, k] * right[k, j]
    return result


@compiled
def solve(matrix: Array, right: Array) -> Array:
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
