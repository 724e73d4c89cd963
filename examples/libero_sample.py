"""Writes a toy file in LIBERO's HDF5 layout, to try `lilo annotate` without the real data set.

A white dot, the gripper, goes down to a block, closes, lifts it, carries it, lowers it, opens and withdraws.
"""

import json
import sys
from pathlib import Path

import h5py
import numpy as np

SIZE, STEPS_PER_LEG = 64, 6
SCENE = (
    '<mujoco><worldbody><camera name="agentview" pos="1 0 1" quat="0.5 0.5 0.5 0.5" fovy="45"/></worldbody></mujoco>'
)


def write_sample(path, instruction="put the block on the plate", episodes=6):
    rng = np.random.default_rng(list(instruction.encode()))
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        data.attrs.update(problem_info=json.dumps({"language_instruction": instruction}))
        for number in range(episodes):
            start, goal = rng.uniform(-0.25, -0.1), rng.uniform(0.1, 0.25)
            sideways = [start] * 4 + [goal] * 4
            heights = [1.05, 0.9, 0.9, 1.05, 1.05, 0.9, 0.9, 1.05]
            fingers = [0.04, 0.04, 0.01, 0.01, 0.01, 0.01, 0.04, 0.04]
            time = np.linspace(0, 7, 7 * STEPS_PER_LEG + 1)
            y, z, finger = (np.interp(time, range(8), corners) for corners in (sideways, heights, fingers))
            positions = np.column_stack([np.zeros_like(y), y, z])
            demo = data.create_group(f"demo_{number}")
            demo.attrs["model_file"] = SCENE
            moves, grips = np.diff(positions, axis=0) / 0.1, np.where((time[1:] > 1) & (time[1:] <= 5), 1, -1)
            demo["actions"] = np.column_stack([moves, np.zeros_like(moves), grips])
            seen = {
                "ee_pos": positions,
                "ee_ori": np.tile([3.2, 0, 0], (len(time), 1)),
                "gripper_states": finger[:, None] * [1, -1],
                "agentview_rgb": [draw(*place) for place in zip(y, z, strict=True)],
                "eye_in_hand_rgb": [draw(0, height) for height in z],
            }
            for name, rows in seen.items():
                demo[f"obs/{name}"] = rows[1:]  # LIBERO records each observation after its action


def draw(y, z):
    """What the scene's camera sees of a point, bottom row first."""
    column, row = (SIZE / 2 * (1 + np.array([y, z - 1]) / np.tan(np.pi / 8))).astype(int)
    picture = np.full((SIZE, SIZE, 3), (90, 60, 40), np.uint8)
    picture[row - 2 : row + 3, column - 2 : column + 3] = 255
    return picture


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]))
