"""Stock LIBERO's own pictures, with full meshes, shadows and highlights, for policies that were trained on them."""

from collections.abc import Collection

import mujoco

from perception.scene import Image
from robots.libero.cameras import Canvas
from robots.libero.simulator import Simulator
from robots.libero.twin import Twin

SCENE = "agentview"


class StockCameras:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator, self._twin = simulator, Twin(simulator, None)
        model = self._twin.model
        self._scene = mujoco.MjvScene(model, model.ngeom + model.nsite)
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._options.geomgroup[0], self._camera.type = 0, mujoco.mjtCamera.mjCAMERA_FIXED
        self._canvas = Canvas(model)

    def picture(self, camera: str, size: int, keep: Collection[str] | None = None) -> Image:
        """Upright, where LIBERO's is upside down. With `keep`, the other objects and fixtures are black."""
        simulator, model, data = self._simulator, self._twin.model, self._twin.data
        simulator.env._post_process()  # lights a stove's burner
        self._twin.follow()
        self._camera.fixedcamid = model.camera(camera).id
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        hidden = [] if keep is None else [root for name, root in simulator.roots.items() if name not in keep]
        for shape in self._scene.geoms[: self._scene.ngeom]:
            bodies = model.geom_bodyid if shape.objtype == mujoco.mjtObj.mjOBJ_GEOM else model.site_bodyid
            if model.body_rootid[bodies[shape.objid]] in hidden:
                shape.matid, shape.rgba[:3], shape.specular, shape.reflectance = -1, 0, 0, 0
        return self._canvas.draw(self._scene, size, size)[0]
