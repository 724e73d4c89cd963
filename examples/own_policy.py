"""Your own policy does the contact work; lilo reaches, verifies and recovers around it.

This one only replays the retrieved demonstration's keyframes:

    lilo run soup-and-cheese --policy examples.own_policy:Replay
"""

import numpy as np

import lilo


class Replay:
    image_size = 0  # pixels along a side of the wrist view; 0 for none

    def act(self, observation: lilo.Observation) -> np.ndarray:
        demonstration = observation.demonstration
        phase = observation.step // 14  # go to the second keyframe, work the fingers, go to the third
        target = demonstration.states[1 if phase < 2 else 2, :3]
        shift = (target - observation.gripper.pose[:3, 3]) * 1.5 / 0.05
        return np.array([[*shift, 0, 0, 0, demonstration.grips[min(phase, 1)]]])
