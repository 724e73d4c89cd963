"""Stock LIBERO's own pictures, with full meshes, shadows and highlights, for policies that were trained on them."""

from collections.abc import Collection

import mujoco

from perception.poses import Array
from perception.scene import Image, Perception, Scene
from robots.libero.cameras import WRIST, Canvas
from robots.libero.simulator import Simulator

SCENE = "agentview"


class StockCameras:
    """Draws with a model of its own, because `Cameras` changes the lights of the simulator's."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        model = self._model = mujoco.MjModel.from_xml_string(simulator.xml())
        self._data, self._scene = mujoco.MjData(model), mujoco.MjvScene(model, model.ngeom + model.nsite)
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._options.geomgroup[0], self._camera.type = 0, mujoco.mjtCamera.mjCAMERA_FIXED
        self._canvas = Canvas(model)

    def picture(self, camera: str, size: int, keep: Collection[str] | None = None) -> Image:
        """Upright, where LIBERO's is upside down. With `keep`, the other objects and fixtures are black."""
        simulator, model, data = self._simulator, self._model, self._data
        simulator.env._post_process()  # lights a stove's burner
        for name in ("body_pos", "body_quat", "site_rgba"):
            getattr(model, name)[:] = getattr(simulator.model, name)
        data.qpos[:], self._camera.fixedcamid = simulator.data.qpos, model.camera(camera).id
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        hidden = [] if keep is None else [root for name, root in simulator.roots.items() if name not in keep]
        for shape in self._scene.geoms[: self._scene.ngeom]:
            bodies = model.geom_bodyid if shape.objtype == mujoco.mjtObj.mjOBJ_GEOM else model.site_bodyid
            if model.body_rootid[bodies[shape.objid]] in hidden:
                shape.matid, shape.rgba[:3], shape.specular, shape.reflectance = -1, 0, 0, 0
        return self._canvas.draw(self._scene, size, size)[0]


class FullFidelity:
    """Implements `Perception`: another's, with stock LIBERO's wrist picture."""

    def __init__(self, perception: Perception, cameras: StockCameras) -> None:
        self._perception, self._cameras = perception, cameras

    def scene(self) -> Scene:
        return self._perception.scene()

    def glance(self) -> Scene:
        return self._perception.glance()

    def cloud(self, without: str | None) -> Array:
        return self._perception.cloud(without)

    def wrist_view(self, keep: Collection[str], size: int) -> Image:
        return self._cameras.picture(WRIST, size, keep)
