"""Simulated RGB-D cameras: three around the table and one on the wrist. They give noisy pictures and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import mujoco
import numpy as np

from perception.cameras import Camera, Frame, Lens
from perception.clouds import DepthView
from perception.jit import compiled
from perception.poses import invert
from perception.scene import Image
from perception.sensor_noise import corrupt
from robots.libero import parts
from robots.libero.cameras import Cameras, look_at
from robots.libero.control import JOINTS
from robots.libero.detail import LIGHT, Detail
from robots.libero.simulator import Simulator
from robots.libero.twin import Twin

_TARGET = np.array([0.52, 0.0, 0.05])  # from the robot's base
_FIXED = {"front": (1.2, 180, -62), "left": (1.25, 110, -40), "right": (1.25, 250, -40)}  # as `look_at` takes them
_FIXED_SIZE, _WRIST_SIZE = (480, 288), 128
_ARM_CELLS, _OBJECT_CELLS, _OBJECT_CELL, _FEW_FACES = 9, 18, 0.01, 3500  # how coarsely meshes are drawn


class Rig:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator, model, room = simulator, simulator.model, parts.room(simulator)
        robot = simulator.geom_roots == simulator.robot_root
        cells = np.maximum(_OBJECT_CELLS, 2 * model.geom_aabb[:, 3:].max(axis=1) // _OBJECT_CELL)
        objects = parts.meshes(model, ~room & ~robot)
        details = {mesh: Detail(int(cells[geom]), few_faces=_FEW_FACES) for mesh, geom in objects.items()}
        arm = robot & (model.geom_bodyid <= model.jnt_bodyid[JOINTS - 1])
        details |= dict.fromkeys(parts.meshes(model, arm), Detail(_ARM_CELLS)) | parts.whole_table(simulator)
        cameras = self._cameras = Cameras(simulator, Twin(simulator, LIGHT, details))
        target = simulator.arm.world_from_base[:3, 3] + _TARGET
        self._places = {name: look_at(target, *place) for name, place in _FIXED.items()}
        self._room, self._moving = cameras.visual & room, cameras.visual & ~room
        mujoco.mj_step1(model, simulator.data)
        self._mount = invert(simulator.gripper().pose) @ self._view_from_wrist(8)[1].world_from_camera

    def cameras(self, seed: int, wrist_size: int = 0) -> list[Camera]:
        """For one episode. The same seed gives the same noise. The wrist camera has at least `wrist_size` pixels."""
        rng, size = np.random.default_rng([seed, 4]), max(wrist_size, _WRIST_SIZE)

        @cache
        def backdrop(name: str) -> tuple[Image, DepthView]:
            return self._cameras.colour_and_depth(self._places[name], *_FIXED_SIZE, self._room)

        def draw_fixed(name: str) -> tuple[Image, DepthView]:
            colour, view = self._cameras.colour_and_depth(self._places[name], *_FIXED_SIZE, self._moving)
            _fill_in(colour, view.depth, backdrop(name)[0], backdrop(name)[1].depth)
            return colour, view

        def draw_wrist() -> tuple[Image, DepthView]:
            """Its pose is known only from the arm's kinematics and its calibration."""
            colour, view = self._view_from_wrist(size)
            return colour, replace(view, world_from_camera=self._simulator.gripper().pose @ self._mount)

        fixed = (_Camera(name, False, self._simulator, partial(draw_fixed, name), rng) for name in _FIXED)
        return [*fixed, _Camera("wrist", True, self._simulator, draw_wrist, rng)]

    def _view_from_wrist(self, size: int) -> tuple[Image, DepthView]:
        return self._cameras.colour_and_depth(self._cameras.wrist, size, size, self._cameras.in_wrist_view())


@dataclass
class _Camera:
    name: str
    on_wrist: bool
    _simulator: Simulator
    _draw: Callable[[], tuple[Image, DepthView]]
    _rng: np.random.Generator
    _newest: tuple[bytes, Frame] | None = None

    def capture(self) -> Frame:
        state = self._simulator.state().tobytes()
        if self._newest is None or self._newest[0] != state:
            colour, view = self._draw()
            (height, width), focal = view.depth.shape, view.focal_length
            lens = Lens(focal, focal, (width - 1) / 2, (height - 1) / 2)
            noisy = corrupt(colour, view.depth, focal, self._rng)
            self._newest = state, Frame(*noisy, lens, view.world_from_camera, self._simulator.now())
        return self._newest[1]


@compiled
def _fill_in(colour: Image, depth: np.ndarray, backdrop: Image, behind: np.ndarray) -> None:
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            if behind[row, column] < depth[row, column]:
                depth[row, column] = behind[row, column]
                for channel in range(3):
                    colour[row, column, channel] = backdrop[row, column, channel]
