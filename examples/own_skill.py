"""A kind of skill of your own: turning an object so that it stands square to the table's edges.

lilo run examples/tidy-desk.yaml --skill examples.own_skill:STRAIGHTEN --policy teacher
"""

import numpy as np
from scipy.spatial.transform import Rotation

import lilo

OPEN, CLOSE = -1, 1


def yaw(pose):
    return np.arctan2(pose[1, 0], pose[0, 0])


def askew(pose):
    """The angle from the nearest quarter turn."""
    return (yaw(pose) + np.pi / 4) % (np.pi / 2) - np.pi / 4


def pointing_down(position, angle):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xz", [np.pi, angle]).as_matrix(), position
    return pose


class Straighten(lilo.SkillKind):
    # The default preconditions (a free hand, an object that is uncovered and within reach) and frame will do.

    def achieved(self, skill, scene):
        return abs(askew(scene.bodies[skill.subject].pose)) < 0.1

    def waypoints(self, skill, situation):
        """Four ways round to take hold of it. lilo chooses one that fits and that the arm can reach."""
        body = situation.scene.bodies[skill.subject]
        low, high = body.bounds
        grasp = np.append((low + high)[:2] / 2, high[2] - 0.02)
        above = grasp + np.array([0, 0, 0.12])
        return [
            [
                (pointing_down(above, start), OPEN),
                (pointing_down(grasp, start), CLOSE),
                (pointing_down(grasp, start - askew(body.pose)), OPEN),
                (pointing_down(above, start - askew(body.pose)), OPEN),
            ]
            for start in yaw(body.pose) + np.arange(4) * np.pi / 2
        ]


STRAIGHTEN = Straighten(name="straighten", predicate="straight")
