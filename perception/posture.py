"""What the robot knows of itself, from its joints and its gripper."""

from dataclasses import dataclass

import numpy as np

from perception.boxes import Boxes, clearance
from perception.poses import Pose

SHUT = 0.002  # metres between fingers that hold nothing
_AT_HAND = 0.006  # between a finger and the estimate of what it presses on
_IDENTITY = np.eye(4)


@dataclass(frozen=True)
class Posture:
    """Shapes are in the world frame."""

    time: float  # on the clock that frames are stamped by
    arm: Boxes
    palm: Boxes
    fingers: tuple[Boxes, Boxes]
    gripper: Pose
    opening: float
    squeezing: bool  # the fingers are driven further shut than they are

    @property
    def hand(self) -> Boxes:
        return np.vstack([self.palm, *self.fingers])

    def grips(self, shape: Boxes) -> bool:
        return self.squeezing and all(clearance(finger, _IDENTITY, shape) < _AT_HAND for finger in self.fingers)
