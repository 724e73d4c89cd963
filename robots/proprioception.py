"""The robot's own shape for perception, by forward kinematics."""

from collections.abc import Callable

import numpy as np

from perception.boxes import box_around, moved
from perception.posture import Posture
from robots.interface import Robot
from robots.kinematics import link_poses

_PLINTH = 0.08  # around the base, whatever it is bolted to counts as the robot


class Proprioception:
    def __init__(self, robot: Robot, clock: Callable[[], float]) -> None:
        self._robot, self._clock = robot, clock
        self._links = [box_around(points) for points in robot.arm.hulls.values()]
        plinth = self._links[0].copy()
        plinth[0, 2] -= plinth[0, 14] + _PLINTH
        plinth[0, 12:] = *(plinth[0, 12:14] + _PLINTH), _PLINTH
        self._links[0] = np.vstack([self._links[0], plinth])

    def __call__(self) -> Posture:
        arm, gripper = self._robot.arm, self._robot.gripper()
        poses = [arm.world_from_base, *(arm.world_from_base @ link_poses(arm.offsets, self._robot.joints()))]
        links = np.vstack([moved(link, pose) for link, pose in zip(self._links, poses, strict=False)])
        left, right = (moved(finger, gripper.pose) for finger in arm.hand.fingers_at(gripper.opening))
        palm, squeezing = moved(arm.hand.palm, gripper.pose), gripper.commanded_opening < gripper.opening
        return Posture(self._clock(), links, palm, (left, right), gripper.pose, gripper.opening, squeezing)
