"""Seeded changes to what the cameras see. None touches the physics."""

from collections.abc import Iterator
from contextlib import contextmanager

import mujoco
import numpy as np

from robots.libero.cameras import WRIST
from robots.libero.parts import room
from robots.libero.simulator import Simulator

_CAMERA_SHIFT, _CAMERA_TURN = 0.005, np.radians(2)


@contextmanager
def changed_look(simulator: Simulator, kind: str | None, rng: np.random.Generator) -> Iterator[None]:
    """`kind` is "lighting", "texture" or "camera". Any other changes nothing."""
    model = simulator.model
    lights = model.light_diffuse, model.vis.headlight.diffuse, model.vis.headlight.ambient
    settings = (*lights, model.light_dir, model.geom_matid, model.cam_pos, model.cam_quat)
    originals = [each.copy() for each in settings]
    if kind == "lighting":
        gain = rng.choice([0.5, 1.6]) * rng.uniform(0.75, 1.25, 3)
        for light in lights:
            light *= gain.astype(np.float32)
        model.light_dir[:] = [_direction(rng) * [1, 1, 0] - [0, 0, 1] for _ in range(model.nlight)]
    elif kind == "texture":
        arena = room(simulator)
        textured = np.flatnonzero((model.mat_texid >= 0).any(axis=1))
        model.geom_matid[arena] = rng.choice(textured, arena.sum())
    elif kind == "camera":
        camera = model.camera(WRIST)
        camera.pos += _CAMERA_SHIFT * _direction(rng)
        mujoco.mju_quatIntegrate(camera.quat, _direction(rng), _CAMERA_TURN)
    try:
        yield
    finally:
        for setting, original in zip(settings, originals, strict=True):
            setting[:] = original


def _direction(rng: np.random.Generator) -> np.ndarray:
    vector = rng.normal(size=3)
    return vector / np.linalg.norm(vector)
