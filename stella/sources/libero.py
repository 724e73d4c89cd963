"""LIBERO's HDF5 demonstrations. Pictures are turned as LIBERO's evaluation clients turn them: upright, but mirrored."""

import json
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
from scipy.spatial.transform import Rotation

from stella.demonstration import Take
from stella.pictures import film, mujoco_projection
from stella.states import from_libero

_VIEWS = {"scene": "agentview_rgb", "wrist": "eye_in_hand_rgb"}
_MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]], np.float32)


def read_hdf5(path: Path) -> Iterator[Take]:
    with h5py.File(path) as file:
        data = file["data"]
        instruction = json.loads(data.attrs["problem_info"])["language_instruction"].strip('"')
        rows = 1 if data.attrs.get("macros_image_convention") == "opencv" else -1
        for name in sorted(data, key=lambda name: int(name.removeprefix("demo_"))):
            demo, seen = data[name], data[name]["obs"]
            # Row t was observed after action t, so it is what action t + 1 answers.
            views = [_turned(seen[key][:-1], rows) for key in _VIEWS.values()]
            states = from_libero(np.hstack([seen[key][:-1] for key in ("ee_pos", "ee_ori", "gripper_states")]))
            height, width = views[0].shape[1:3]
            camera = _MIRROR @ _scene_camera(demo.attrs["model_file"], width / height)
            yield Take(
                instruction,
                list(_VIEWS),
                *film(zip(*views, strict=True)),
                states,
                demo["actions"][1:].astype(np.float32),
                cameras=np.tile(camera, (len(states), 1, 1)),
            )


def _turned(pictures: np.ndarray, rows: int) -> np.ndarray:
    """Copied a channel at a time, which is four times as quick as a pixel at a time."""
    return np.stack([pictures[:, ::rows, ::-1, channel] for channel in range(3)], axis=-1)


def _scene_camera(scene: str, aspect: float) -> np.ndarray:
    camera = ElementTree.fromstring(scene).find("worldbody/camera[@name='agentview']")
    if camera is None:
        raise ValueError("its model_file has no agentview camera")
    position, quaternion = (np.array(camera.attrib[name].split(), float) for name in ("pos", "quat"))
    axes = Rotation.from_quat(quaternion, scalar_first=True).as_matrix()
    return mujoco_projection(position, axes, float(camera.get("fovy", 45)), aspect)
