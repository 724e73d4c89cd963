"""Registering a surface on observed points: robust point-to-plane ICP, compiled, for many hypotheses at once.

Observed points are rows of a position, the direction to the camera and the reading's spread.
"""

import numpy as np
from numpy.typing import NDArray

from perception.algebra import product, solve
from perception.jit import hot
from perception.poses import Array, Pose
from perception.surfaces import Surface

# The ways that something may move, as columns of a shift and a turn.
FREELY = np.eye(6)
UPRIGHT = np.ascontiguousarray(FREELY[:, [0, 1, 2, 5]])

_MESH_ERROR = 0.0015  # between a mesh and the real object
_DAMPING = 0.3  # the weight, in points, of staying put
_CLAIM = 0.004


@hot
def register(surface: Surface, seen: Array, poses: Pose, freedom: Array, pivot: Array, widths: Array) -> Pose:
    """Refine each of `poses` (n, 4, 4), turning about `pivot`. In each round, points beyond its width count little."""
    poses, turn = poses.copy(), np.empty((3, 3))
    across = np.ascontiguousarray(freedom.T)
    for pose in poses:
        for width in widths:
            stiffness, pull = normal_equations(surface, seen, pose, pivot, width)
            step = product(freedom, solve(product(across, product(stiffness, freedom)), product(across, pull)))
            _rotation(step[3, 0], step[4, 0], step[5, 0], turn)
            turned = product(turn, np.ascontiguousarray(pose[:3, :3]))
            for i in range(3):
                pose[i, 3] += step[i, 0]
                for j in range(3):
                    pose[i, 3] += (pose[i, j] - turned[i, j]) * pivot[j]
                    pose[i, j] = turned[i, j]
    return poses


@hot
def normal_equations(surface: Surface, seen: Array, pose: Pose, pivot: Array, width: float) -> tuple[Array, Array]:
    """For a small shift and turn in the world's axes. A precise point that fits has a weight of 1."""
    stiffness, pull, row, arm = np.zeros((6, 6)), np.zeros((6, 1)), np.empty(6), np.empty(3)
    for k in range(len(seen)):
        gap, x, y, z = _offset(surface, seen, k, pose)
        variance = seen[k, 6] ** 2 + _MESH_ERROR**2
        weight = _MESH_ERROR**2 / variance / (1 + gap * gap / max(width * width, 4 * variance)) ** 2
        for i in range(3):
            row[i] = pose[i, 0] * x + pose[i, 1] * y + pose[i, 2] * z
            arm[i] = seen[k, i] - pose[i, 3] - pose[i, 0] * pivot[0] - pose[i, 1] * pivot[1] - pose[i, 2] * pivot[2]
        row[3] = arm[1] * row[2] - arm[2] * row[1]
        row[4] = arm[2] * row[0] - arm[0] * row[2]
        row[5] = arm[0] * row[1] - arm[1] * row[0]
        for i in range(6):
            pull[i, 0] += weight * row[i] * gap
            for j in range(6):
                stiffness[i, j] += weight * row[i] * row[j]
    for i in range(6):
        stiffness[i, i] += _DAMPING * (1 if i < 3 else (surface.radius / 2) ** 2)
    return stiffness, pull


@hot
def claim(surface: Surface, seen: Array, pose: Pose, owner: int, owners: NDArray[np.int32], gaps: Array) -> None:
    """Give `owner` the points that lie on the surface, and closer to it than to their present owner's."""
    centre, reach = np.empty(3), (surface.radius + 0.02) ** 2
    for i in range(3):
        centre[i] = pose[i, 3]
        for j in range(3):
            centre[i] += pose[i, j] * surface.centre[j]
    for k in range(len(seen)):
        if (seen[k, 0] - centre[0]) ** 2 + (seen[k, 1] - centre[1]) ** 2 + (seen[k, 2] - centre[2]) ** 2 < reach:
            gap = abs(_offset(surface, seen, k, pose)[0])
            if gap < min(gaps[k], _CLAIM + 2.5 * seen[k, 6]):
                owners[k], gaps[k] = owner, gap


@hot
def distances(surface: Surface, points: Array, pose: Pose) -> Array:
    """From points (n, 3) to the surface, whichever way it faces."""
    seen, result = np.zeros((len(points), 7)), np.empty(len(points))
    for k in range(len(points)):
        seen[k, 0], seen[k, 1], seen[k, 2] = points[k, 0], points[k, 1], points[k, 2]
        result[k] = abs(_offset(surface, seen, k, pose)[0])
    return result


@hot
def _offset(surface: Surface, seen: Array, k: int, pose: Pose) -> tuple[float, float, float, float]:
    """How far a point is from the side of the surface that its camera can see, and along which of its directions."""
    x, y, z = _unturned(pose, seen[k, 0] - pose[0, 3], seen[k, 1] - pose[1, 3], seen[k, 2] - pose[2, 3])
    grid, low, normals, points, scale = (
        surface.nearest,
        surface.low,
        surface.normals,
        surface.points,
        1 / surface.spacing,
    )
    index = grid[
        min(max(int((x - low[0]) * scale), 0), grid.shape[0] - 1),
        min(max(int((y - low[1]) * scale), 0), grid.shape[1] - 1),
        min(max(int((z - low[2]) * scale), 0), grid.shape[2] - 1),
    ]
    to_x, to_y, to_z = _unturned(pose, seen[k, 3], seen[k, 4], seen[k, 5])
    if normals[index, 0] * to_x + normals[index, 1] * to_y + normals[index, 2] * to_z < -0.1:
        index = surface.twins[index]
    x, y, z = x - points[index, 0], y - points[index, 1], z - points[index, 2]
    along, squared = x * normals[index, 0] + y * normals[index, 1] + z * normals[index, 2], x * x + y * y + z * z
    if squared - along * along < 2.5 * surface.spacing**2:
        return along, normals[index, 0], normals[index, 1], normals[index, 2]
    length = np.sqrt(squared)  # it lies beyond an edge
    return length, x / length, y / length, z / length


@hot
def _unturned(pose: Pose, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z,
        pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z,
        pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z,
    )


@hot
def _rotation(x: float, y: float, z: float, out: Array) -> None:
    """Cayley's form: for a small rotation vector, its matrix."""
    half = (x / 2, y / 2, z / 2)
    squared = half[0] ** 2 + half[1] ** 2 + half[2] ** 2
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        out[i, i] = (1 - squared + 2 * half[i] ** 2) / (1 + squared)
        out[i, j] = 2 * (half[i] * half[j] - half[k]) / (1 + squared)
        out[j, i] = 2 * (half[i] * half[j] + half[k]) / (1 + squared)
