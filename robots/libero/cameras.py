"""The simulator's cameras. Nothing is drawn until someone asks."""

import atexit
import gc
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from perception.clouds import DepthView
from perception.poses import Array, make_pose
from perception.scene import Image
from robots.interface import SetupError
from robots.libero.simulator import Simulator
from robots.libero.twin import Twin
from robots.support import LIBRARIES_REMEDY

WRIST = "robot0_eye_in_hand"
MAX_SIZE = 640
_SHOWN, _HIDDEN = 0, 5  # geom groups, which only drawing reads

GeomMask = NDArray[np.bool_]


def look_at(target: Array, distance: float, azimuth: float, elevation: float) -> Any:
    """A fixed camera with a 45 degree field of view. Angles are in degrees; azimuth 0 looks along +x."""
    camera = mujoco.MjvCamera()
    camera.lookat[:], camera.distance, camera.azimuth, camera.elevation = target, distance, azimuth, elevation
    return camera


def plain_scene(model: Any) -> Any:
    """With none of the effects that take a software renderer long. It changes the model's looks to match."""
    scene = mujoco.MjvScene(model, model.ngeom)
    for flag in ("SHADOW", "REFLECTION", "SKYBOX"):
        scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
    model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
    model.light_specular[:] = model.vis.headlight.specular[:] = 0  # or a black surface would show highlights
    return scene


def in_metres(buffer: NDArray[np.float32], eye: Any) -> tuple[NDArray[np.float32], float]:
    """The depths in a depth buffer, and the focal length in pixels of the scene's camera `eye`."""
    near, far = eye.frustum_near, eye.frustum_far
    depth = (near / (1 - buffer * (1 - near / far))).astype(np.float32, copy=False)
    return depth, len(depth) / 2 * near / eye.frustum_top


class Canvas:
    """An OpenGL context that holds a model's assets."""

    def __init__(self, model: Any) -> None:
        model.vis.global_.offwidth = model.vis.global_.offheight = MAX_SIZE
        try:
            # Not `mujoco.GLContext`, which needs a display if the user imported mujoco before lilo.
            backend = "osmesa" if os.environ["MUJOCO_GL"] == "osmesa" else "egl"
            make = import_module(f"mujoco.{backend}").GLContext
            self._gl, self._spare = make(MAX_SIZE, MAX_SIZE), make(1, 1)
        except (AttributeError, ImportError, RuntimeError) as error:
            raise SetupError(f"OpenGL did not start ({error}). {LIBRARIES_REMEDY}") from error
        with _current(self._gl, self._spare):
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        atexit.register(weakref.finalize(self, _free, self._gl, self._spare, self._context))  # before EGL shuts down

    def draw(self, scene: Any, width: int, height: int, with_depth: bool = False) -> tuple[Image, NDArray[np.float32]]:
        viewport = mujoco.MjrRect(0, 0, width, height)
        colours, depth = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)
        with _current(self._gl, self._spare):
            mujoco.mjr_render(viewport, scene, self._context)
            mujoco.mjr_readPixels(colours, depth if with_depth else None, viewport, self._context)
        return colours[::-1].copy(), depth[::-1]


class Cameras:
    """Draws a simulator's current state. It has its own light looks, or else those of `twin`."""

    def __init__(self, simulator: Simulator, twin: Twin | None = None) -> None:
        self._simulator, self._twin = simulator, twin
        model = self._model = (twin or simulator).model
        self._data = (twin or simulator).data
        # The Panda's shoulder hides nothing, and has most of the triangles of all the collision shapes.
        self._solid = simulator.solid & (model.geom_bodyid != model.jnt_bodyid[0])
        self.visual = (model.geom_group == 1) & (model.geom_rgba[:, 3] > 0)
        self.wrist = mujoco.MjvCamera()
        self.wrist.type, self.wrist.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera(WRIST).id
        self._options = mujoco.MjvOption()
        self._options.sitegroup[:] = 0
        self._scene = plain_scene(model)
        self._canvas = Canvas(model)

    def picture(self, camera: Any, width: int, height: int) -> Image:
        return self._draw(camera, width, height, self.visual, np.zeros_like(self.visual))[0]

    def wrist_picture(self, size: int, masked: GeomMask) -> Image:
        """The wrist view, with the `masked` geoms black. They still hide what is behind them."""
        return self._draw(self.wrist, size, size, self.in_wrist_view(), masked)[0]

    def in_wrist_view(self) -> GeomMask:
        model, data, camera = self._simulator.model, self._simulator.data, self.wrist.fixedcamid
        x, y, z = ((data.geom_xpos - data.cam_xpos[camera]) @ data.cam_xmat[camera].reshape(3, 3)).T
        half_angle = np.radians(model.cam_fovy[camera]) / 2
        outside = np.maximum(abs(x), abs(y)) * np.cos(half_angle) + z * np.sin(half_angle)
        return self.visual & ((outside < model.geom_rbound) | (model.geom_rbound == 0))

    def colour_and_depth(self, camera: Any, width: int, height: int, shown: GeomMask) -> tuple[Image, DepthView]:
        colours, buffer = self._draw(camera, width, height, shown, np.zeros_like(shown), with_depth=True)
        return colours, self._depth_view(buffer)

    def depth(self, camera: Any, size: int, masked: GeomMask) -> DepthView:
        """Depth to the collision shapes, left blank where the `masked` geoms are seen."""
        colours, buffer = self._draw(camera, size, size, self._solid, masked, with_depth=True, white=True)
        view = self._depth_view(buffer)
        view.depth[colours[..., 0] == 0] = 0
        return view

    def _depth_view(self, buffer: NDArray[np.float32]) -> DepthView:
        left, right = self._scene.camera
        depth, focal_length = in_metres(buffer, left)
        axes = np.column_stack([np.cross(left.forward, left.up), -left.up, left.forward])
        return DepthView(depth, focal_length, make_pose((left.pos + right.pos) / 2, axes))

    def _draw(
        self,
        camera: Any,
        width: int,
        height: int,
        shown: GeomMask,
        masked: GeomMask,
        with_depth: bool = False,
        white: bool = False,
    ) -> tuple[Image, NDArray[np.float32]]:
        if self._twin:
            self._twin.follow()
        model = self._model
        looks = model.geom_group.copy(), model.geom_matid.copy(), model.geom_rgba.copy()
        try:
            model.geom_group[:] = np.where(shown, _SHOWN, _HIDDEN)
            if white:
                model.geom_matid[:], model.geom_rgba[:] = -1, 1
            model.geom_matid[masked], model.geom_rgba[masked] = -1, (0, 0, 0, 1)
            mujoco.mjv_updateScene(
                model, self._data, self._options, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene
            )
        finally:
            model.geom_group[:], model.geom_matid[:], model.geom_rgba[:] = looks
        return self._canvas.draw(self._scene, width, height, with_depth)


@contextmanager
def _current(gl: Any, spare: Any) -> Iterator[None]:
    """Whoever frees a context unsets the current one, and robosuite also deletes the current one's buffers.

    So no garbage is collected meanwhile, and the empty `spare` is left current.
    """
    if collecting := gc.isenabled():
        gc.disable()
    try:
        gl.make_current()
        yield
    finally:
        spare.make_current()
        if collecting:
            gc.enable()


def _free(gl: Any, spare: Any, context: Any) -> None:
    with _current(gl, spare):
        context.free()
    gl.free()
    spare.free()
