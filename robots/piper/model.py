"""The Piper's geometry. The table and the ranges are piper_sdk's; the shapes are rounded up from its drawings."""

import re

import numpy as np

from robots.interface import SetupError
from robots.shapes import Design, Tool

TOP_SPEED = 3.0  # rad/s: what the firmware's speed is a percentage of
GRIPPER = Tool(
    length=0.126,
    turn=np.pi / 2,
    max_opening=0.07,
    palm=[[-0.035, -0.035, -0.126, 0.035, 0.035, -0.075], [-0.073, -0.024, -0.075, 0.073, 0.024, -0.06]],
    finger=[[0, -0.015, -0.06, 0.022, 0.015, -0.025], [0, -0.012, -0.025, 0.012, 0.012, 0.009]],
)
_RANGES = np.array([[-2.6179, 2.6179], [0, 3.14], [-2.967, 0], [-1.745, 1.745], [-1.22, 1.22], [-2.0943, 2.0943]])
_NEW_ZERO = (1, 6, 3)  # the firmware that moved the zeros of joints 2 and 3 by two degrees


def piper(firmware: str) -> Design:
    if not (version := re.fullmatch(r"S-V(\d+)\.(\d+)-(\d+)", firmware)):
        raise SetupError(f"The Piper gave {firmware!r} as its firmware, so its joints' zeros are unknown. Update it.")
    shift = 0 if tuple(map(int, version.groups())) >= _NEW_ZERO else 2
    return Design(
        table=[
            [0, 0, 0.123, 0],
            [-90, 0, 0, -172.22 - shift],
            [0, 0.28503, 0, -102.78 + shift],
            [90, -0.02198, 0.25075, 0],
            [-90, 0, 0, 0],
            [90, 0, 0.091, 0],
        ],
        flange=0,
        spheres=[
            [[x, y, z, 0.03] for x in (-0.02, 0.02) for y in (-0.02, 0.02) for z in (0.03, 0.06)],
            [[0, 0, -0.02, 0.045], [0, 0, 0, 0.045]],
            [[0, 0, 0, 0.045], [0.285, 0, 0, 0.042]],
            [[0, 0, 0, 0.042], [-0.022, -0.21, 0, 0.036]],
            [[0, 0, -0.02, 0.036], [0, 0, 0, 0.036]],
            [[0, 0, 0, 0.036], [0, -0.07, 0, 0.036]],
        ],
        joints=_RANGES + np.array([1e-4, -1e-4]),  # so that rounding to the wire's units stays inside
        home=[0, 1.2, -0.8, 0, 1.0, 0],
    )
