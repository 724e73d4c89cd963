"""Oracle perception in a virtual world: the scene's true poses, and true masks on the wrist camera's picture."""

from collections.abc import Collection

import numpy as np

from perception.poses import Array
from perception.scene import Image, Perception, Scene
from robots.virtual.cameras import Painter
from robots.virtual.world import World


class Truth:
    """Implements `Perception`. `oracle` is that of the simulator whose objects `world` keeps up to date."""

    def __init__(self, world: World, painter: Painter, wrist: str, oracle: Perception) -> None:
        self._world, self._painter, self._wrist, self._oracle = world, painter, wrist, oracle

    def scene(self) -> Scene:
        return self._oracle.scene()

    glance = scene

    def cloud(self, without: str | None) -> Array:
        return self._oracle.cloud(without)

    def wrist_view(self, keep: Collection[str], size: int) -> Image:
        others = [root for name, root in self._world.roots.items() if name not in keep]
        masked = set(np.flatnonzero(np.isin(self._world.geom_roots, others)).tolist())
        return self._painter.draw(self._wrist, size, size, masked)[0]
