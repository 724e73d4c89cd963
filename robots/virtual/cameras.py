"""A virtual world's cameras. Nothing is drawn until someone asks."""

from collections.abc import Collection

import mujoco
import numpy as np

from perception.cameras import Depth, Lens
from perception.scene import Image
from perception.sensor_noise import corrupt
from robots.cameras.mounted import Shot
from robots.libero.cameras import Canvas, in_metres, plain_scene
from robots.virtual.clock import WorldClock
from robots.virtual.world import World


class Painter:
    def __init__(self, world: World) -> None:
        self._model, self._data = model, _ = world.model, world.data
        self._options, self._scene = mujoco.MjvOption(), plain_scene(model)
        self._options.sitegroup[:], self._options.geomgroup[:] = 0, np.arange(6) == 1
        roots = world.geom_roots
        model.geom_group[~np.isin(roots, roots[world.solid])] = 5  # walls and pictures, which only take time
        self._canvas = Canvas(model)

    def draw(self, name: str, width: int, height: int, masked: Collection[int] = ()) -> tuple[Image, Depth, Lens]:
        """The `masked` geoms are black."""
        camera = mujoco.MjvCamera()
        camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, self._model.camera(name).id
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(self._model, self._data, self._options, None, camera, everything, self._scene)
        for shape in self._scene.geoms[: self._scene.ngeom] if len(masked) else ():
            if shape.objid in masked:
                shape.matid, shape.rgba = -1, (0, 0, 0, 1)
        colour, buffer = self._canvas.draw(self._scene, width, height, with_depth=True)
        depth, focal = in_metres(buffer, self._scene.camera[0])
        depth[buffer == 1] = 0
        return colour, depth, Lens(focal, focal, (width - 1) / 2, (height - 1) / 2)


class VirtualCamera:
    """Implements `Feed`, with a stereo camera's noise."""

    def __init__(
        self, painter: Painter, name: str, size: tuple[int, int], clock: WorldClock, rng: np.random.Generator
    ) -> None:
        self._painter, self._name, self._size, self._clock = painter, name, size, clock
        self._rng = rng
        self._shot: Shot | None = None
        self._unplugged_at = np.inf

    def unplug(self) -> None:
        """To rehearse a fault."""
        self._unplugged_at = self.newest().time

    def taken(self) -> float:
        return min(self._clock.reached, self._unplugged_at)

    def newest(self) -> Shot:
        if self._shot is None or self._shot.time < self.taken():
            colour, depth, lens = self._painter.draw(self._name, *self._size)
            self._shot = Shot(*corrupt(colour, depth, lens.fx, self._rng), lens, self.taken())
        return self._shot
