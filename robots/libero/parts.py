"""What a LIBERO scene is made of, wherever its objects are."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from perception.boxes import Boxes, make_boxes
from robots.libero.detail import WHOLE, Detail
from robots.libero.simulator import Simulator

WORKSPACE = np.array([[-0.2, -0.75, -0.1], [1.05, 0.75, 0.9]])  # its corners, from the robot's base
_JOINT_STATES = ("open", "close", "turnon", "turnoff")


def sites(env: Any) -> dict[str, Any]:
    """The regions and zones that skills can name."""
    return {name: site for name, site in env.object_sites_dict.items() if not name.endswith("_start")}


def joints(env: Any) -> dict[str, tuple[str, str]]:
    """For each drawer, door and knob that skills can name, its owner and MuJoCo's name for it."""
    fixtures = env.fixtures_dict
    named = {
        name: (site.parent_name, site.joints[0])
        for name, site in sites(env).items()
        if site.parent_name in fixtures and site.joints
    }
    return named | {
        name: (name, fixture.joints[0])
        for name, fixture in fixtures.items()
        if len(fixture.joints) == 1 and any(fixture.object_properties["articulation"].values())
    }


def joint_states(env: Any, owner: str) -> dict[str, tuple[float, float]]:
    ranges = env.fixtures_dict[owner].object_properties["articulation"]
    spans = {state: span for state in _JOINT_STATES if (span := ranges.get(f"default_{state}_ranges"))}
    lower, upper = sorted(spans, key=spans.__getitem__)  # LIBERO tests only the inner end of each range
    return {lower: (-np.inf, max(spans[lower])), upper: (min(spans[upper]), np.inf)}


def room(simulator: Simulator) -> NDArray[np.bool_]:
    """The geoms of neither the robot nor an object."""
    return ~np.isin(simulator.geom_roots, [simulator.robot_root, *simulator.roots.values()])


def furniture(simulator: Simulator) -> NDArray[np.bool_]:
    return room(simulator) & simulator.solid & (simulator.model.geom_rbound > 0)


def meshes(model: Any, geoms: NDArray[np.bool_]) -> dict[str, int]:
    """The names of the meshes that `geoms` have, each with one of its geoms."""
    chosen = np.flatnonzero(geoms & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH))
    return {model.mesh(model.geom_dataid[geom]).name: int(geom) for geom in chosen}


def whole_table(simulator: Simulator) -> dict[str, Detail]:
    """For a depth camera, in which thinning would dent the table by centimetres."""
    roots = simulator.geom_roots
    return dict.fromkeys(meshes(simulator.model, np.isin(roots, roots[furniture(simulator)])), WHOLE)


def geom_boxes(model: Any, data: Any) -> Boxes:
    centres = data.geom_xpos + np.einsum("nij,nj->ni", data.geom_xmat.reshape(-1, 3, 3), model.geom_aabb[:, :3])
    return make_boxes(centres, model.geom_aabb[:, 3:], data.geom_xmat)
