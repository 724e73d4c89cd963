"""An arm of your own. From this folder: lilo run two-boxes.yaml --robot robots/virtual-own-arm.yaml

Its measurements are a Piper's. Its `Motors` only remember their last command: put your SDK's calls there.
"""

from contextlib import nullcontext

import numpy as np

import lilo


class Motors:
    def __init__(self, values, clock):
        self.values, self.clock = np.array(values, float), clock

    def read(self):
        return lilo.Reading(self.values, self.clock.now())  # the time at which they were measured

    def start(self):
        """Power up. The operator has confirmed by now."""

    def move(self, target):
        self.values = target  # send it, and do not wait

    def stop(self, joints):
        """Come to rest under power. A gripper is never asked to."""


class MyArm:
    design = lilo.Design(
        table=[
            [0, 0, 0.123, 0],
            [-90, 0, 0, -172.22],
            [0, 0.285, 0, -102.78],
            [90, -0.022, 0.251, 0],
            [-90, 0, 0, 0],
            [90, 0, 0.091, 0],
        ],
        flange=0,
        spheres=[
            [[0, 0, 0.05, 0.05]],
            [[0, 0, -0.02, 0.045], [0, 0, 0, 0.045]],
            [[0, 0, 0, 0.045], [0.285, 0, 0, 0.042]],
            [[0, 0, 0, 0.042], [-0.022, -0.21, 0, 0.036]],
            [[0, 0, -0.02, 0.036], [0, 0, 0, 0.036]],
            [[0, 0, 0, 0.036], [0, -0.07, 0, 0.036]],
        ],
        joints=np.radians([[-150, 150], [0, 180], [-170, 0], [-100, 100], [-70, 70], [-120, 120]]),
        home=[0, 1.2, -0.8, 0, 1.0, 0],
    )
    tool = lilo.Tool(
        length=0.126,
        turn=np.pi / 2,
        max_opening=0.07,
        palm=[[-0.035, -0.035, -0.126, 0.035, 0.035, -0.075], [-0.073, -0.024, -0.075, 0.073, 0.024, -0.06]],
        finger=[[0, -0.015, -0.06, 0.022, 0.015, -0.025], [0, -0.012, -0.025, 0.012, 0.012, 0.009]],
    )

    def open_arm(self, address, clock, joint_speed):
        return nullcontext(Motors(self.design.home, clock))

    def open_gripper(self, address, clock, force):
        return nullcontext(Motors([self.tool.max_opening], clock))
