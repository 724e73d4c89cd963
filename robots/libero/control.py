"""robosuite's OSC_POSE law and gripper ramp for one physics substep, in one compiled call.

The arm owns the model's first seven joints and actuators, and the fingers the next two.
"""

import numpy as np
from numpy.typing import NDArray

from perception.algebra import jacobian, product, solve, twist
from perception.jit import compiled
from perception.poses import Array

JOINTS = 7
_STIFFNESS, _POSTURE_STIFFNESS = 150.0, 10.0  # both critically damped
_GRIPPER_RAMP = 0.01  # per substep, on a scale from -1 to 1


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
    jac = jacobian(position, anchors[:JOINTS], axes)
    mass = np.empty((JOINTS, JOINTS))
    for row in range(JOINTS):  # MuJoCo stores each row from the diagonal back to the root
        for back in range(row + 1):
            mass[row, row - back] = mass[row - back, row] = sparse_mass[row * (row + 1) // 2 + back]
    mobility = product(jac, solve(mass, jac.T))

    velocity = product(jac, qvel[:JOINTS].reshape(JOINTS, 1))
    pull = np.empty((6, 1))
    for i in range(3):
        pull[i, 0], pull[3 + i, 0] = goal[i, 3] - position[i], twist(rotation, goal, i)
    pull = _STIFFNESS * pull - 2 * np.sqrt(_STIFFNESS) * velocity
    posture = _POSTURE_STIFFNESS * (home - qpos[:JOINTS]) - 2 * np.sqrt(_POSTURE_STIFFNESS) * qvel[:JOINTS]
    lean = posture.reshape(JOINTS, 1)

    # Position and orientation are uncoupled; the lean towards home is kept out of the gripper's motion.
    wrench = np.vstack((solve(mobility[:3, :3], pull[:3]), solve(mobility[3:, 3:], pull[3:])))
    torque = product(jac.T, wrench - solve(mobility, product(jac, lean))) + product(mass, lean)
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
