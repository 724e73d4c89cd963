"""A simulator's scene with other meshes and textures, to draw or to measure. It is never stepped."""

from collections.abc import Mapping
from operator import attrgetter

import mujoco

from robots.libero.detail import Detail, thinned
from robots.libero.simulator import Simulator

# What a reset, a stove's knob or a change of look writes to the model.
_SETTINGS = attrgetter(
    *("body_pos", "body_quat", "site_rgba", "cam_pos", "cam_quat", "geom_matid"),
    *("light_dir", "light_diffuse", "vis.headlight.diffuse", "vis.headlight.ambient"),
)


class Twin:
    """With no `detail`, it has LIBERO's own assets. Its bodies, geoms and meshes are numbered as the simulator's."""

    def __init__(self, simulator: Simulator, detail: Detail | None, meshes: Mapping[str, Detail] | None = None) -> None:
        self._simulator, xml = simulator, simulator.env.model.get_xml()
        self.model = mujoco.MjModel.from_xml_string(thinned(xml, detail, meshes) if detail else xml)
        self.data = mujoco.MjData(self.model)
        mujoco.mj_kinematics(self.model, self.data)

    def follow(self) -> None:
        """Take up the simulator's present state."""
        for ours, theirs in zip(_SETTINGS(self.model), _SETTINGS(self._simulator.model), strict=True):
            ours[:] = theirs
        self.data.qpos[:] = self._simulator.data.qpos
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
