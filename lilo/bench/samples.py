"""Demonstrations and recordings in any number, made from the shipped pool's keyframes and pictures."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from lilo.paths import SHIPPED
from stella.demonstration import Demonstration, Take
from stella.pictures import film, resize
from stella.pool import POOL_FOLDER, Pool
from stella.states import to_libero

_SIDES = ["by the", "near the", "past the", "opposite the", "next to the", "across from the"]
_LANDMARKS = "sink window door oven shelf lamp fridge sofa desk rack counter bench mirror vase kettle bin"
_SCENE = '<mujoco><worldbody><camera name="agentview" pos="1 0 0" quat="0.5 0.5 0.5 0.5"/></worldbody></mujoco>'


def demonstrations(count: int, rng: np.random.Generator) -> list[Demonstration]:
    """Each is given a place, so that 10,000 have about 5,000 instructions between them."""
    shipped, landmarks = list(Pool.load(SHIPPED / POOL_FOLDER)), _LANDMARKS.split()
    return [
        replace(each, instruction=f"{each.instruction} {rng.choice(_SIDES)} {rng.choice(landmarks)}")
        for each in (shipped[number] for number in rng.integers(len(shipped), size=count))
    ]


def recording(demonstration: Demonstration, steps: int, side: int = 64) -> Take:
    """Straight from each keyframe to the next, with the picture of the nearest."""
    keyframes = range(len(demonstration.states))
    times = np.linspace(0, keyframes[-1], steps)
    states = np.column_stack([np.interp(times, keyframes, column) for column in demonstration.states.T])
    actions = np.column_stack([np.gradient(states[:, :6], axis=0) / 0.05, demonstration.grips[times.astype(int)]])
    pictures = [resize(image, (side, side)) for image in demonstration.images]
    frames = film([pictures[round(time)]] for time in times)
    return Take(demonstration.instruction, ["wrist"], *frames, states.astype(np.float32), actions.astype(np.float32))


def write_hdf5(path: Path, takes: Iterable[Take]) -> None:
    """In LIBERO's layout, where a file has one instruction and two cameras."""
    import h5py

    with h5py.File(path, "w") as file:
        for number, take in enumerate(takes):
            demo, rows = file.create_group(f"data/demo_{number}"), to_libero(take.states)
            file["data"].attrs["problem_info"] = json.dumps({"language_instruction": take.instruction})
            demo["actions"], demo.attrs["model_file"] = take.actions, _SCENE
            demo["obs/ee_pos"], demo["obs/ee_ori"], demo["obs/gripper_states"] = np.hsplit(rows, [3, 6])
            pictures = np.array([take.images(step)[0] for step in range(len(rows))])
            demo["obs/agentview_rgb"], demo["obs/eye_in_hand_rgb"] = pictures, pictures
