"""What camera perception is told of a LIBERO scene: meshes and the workspace. None of it depends on the layout."""

from typing import Any

import mujoco
import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from perception.boxes import corners, make_boxes, moved
from perception.meshes import Mesh, box_mesh, joined, plain_mesh, textured_mesh
from perception.models import Articulation, Link, Model, Site, Workspace
from perception.poses import UP, Array, Pose, invert, make_pose
from perception.scene import make_region
from robots.libero import parts
from robots.libero.simulator import Simulator
from robots.libero.twin import Twin

_GEOM = mujoco.mjtGeom


def describe_workspace(simulator: Simulator) -> Workspace:
    model, data, env = simulator.model, mujoco.MjData(simulator.model), simulator.env
    mujoco.mj_kinematics(model, data)
    low, high = simulator.arm.world_from_base[:3, 3] + parts.WORKSPACE
    furniture = parts.geom_boxes(model, data)[parts.furniture(simulator)]
    if not len(furniture):  # the floor is the table
        furniture = make_boxes([*(low + high)[:2] / 2, -0.01], [*(high - low)[:2] / 2, 0.01])
    zones = {
        name.removeprefix(f"{env.workspace_name}_"): make_region(
            None, _pose(data.site(name)), model.site(name).size, False
        )
        for name, site in parts.sites(env).items()
        if site.parent_name is None
    }
    spans = corners(furniture).reshape(-1, 8, 3)
    table = spans[np.ptp(spans, axis=1)[:, :2].prod(axis=1).argmax()]
    return Workspace(float(table[:, 2].max()), furniture, low, high, zones)


def describe_object(simulator: Simulator, twin: Twin, name: str, kind: str) -> Model:
    """Measured in the object's own frame, on a `twin` that has never been laid out."""
    model, data, env, root = twin.model, twin.data, simulator.env, simulator.roots[name]
    own_from_world, boxes = invert(_pose(data.body(root))), parts.geom_boxes(model, data)
    joints = np.flatnonzero((model.body_rootid[model.jnt_bodyid] == root) & (model.jnt_bodyid != root))
    carriers = np.zeros(model.nbody, int)  # each body's link
    for link, joint in enumerate(joints, 1):
        carriers[model.body_weldid == model.jnt_bodyid[joint]] = link

    def describe_link(link: int) -> Link:
        geoms = (simulator.geom_roots == root) & (carriers[model.geom_bodyid] == link)
        drawn = np.flatnonzero(geoms & (model.geom_group == 1) & (model.geom_rgba[:, 3] > 0))
        mesh = joined(_mesh(model, geom).moved(_pose(data.geom(geom))) for geom in drawn)
        return Link(mesh.moved(own_from_world), moved(boxes[geoms & simulator.solid], own_from_world))

    def describe_joint(link: int, joint: Any) -> Articulation:
        suffixes = [key.removeprefix(name) for key, (_, its) in parts.joints(env).items() if its == joint.name]
        states = parts.joint_states(env, name) if suffixes else {}
        anchor = own_from_world[:3] @ [*data.xanchor[joint.id], 1]
        axis, slides = own_from_world[:3, :3] @ data.xaxis[joint.id], joint.type[0] == mujoco.mjtJoint.mjJNT_SLIDE
        return Articulation(describe_link(link), bool(slides), anchor, axis, tuple(joint.range), states, suffixes)

    sites = {
        key.removeprefix(name): Site(
            own_from_world @ _pose(data.site(key)), model.site(key).size.copy(), carriers[model.site(key).bodyid[0]]
        )
        for key, site in parts.sites(env).items()
        if site.parent_name == name
    }
    articulations = [describe_joint(link, model.joint(joint)) for link, joint in enumerate(joints, 1)]
    movable = name in env.objects_dict
    return Model(kind, describe_link(0), movable, _up(env.objects_dict[name]) if movable else UP, sites, articulations)


def _pose(element: Any) -> Pose:
    return make_pose(element.xpos, element.xmat.reshape(3, 3))


def _up(thing: Any) -> Array:
    """Which way up LIBERO stands a kind of object."""
    from libero.libero.envs.regions.workspace_region_sampler import TableRegionSampler

    return Rotation.from_quat(TableRegionSampler._sample_quat(thing), scalar_first=True).as_matrix()[2].round(4)


def _mesh(model: Any, geom: int) -> Mesh:
    """A visual geom, in its own frame."""
    material, size = model.geom_matid[geom], model.geom_size[geom]
    tint = (model.mat_rgba[material] if material >= 0 else model.geom_rgba[geom])[:3]
    texture = None
    if material >= 0 and (index := model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]) >= 0:
        shape = model.tex_height[index], model.tex_width[index], model.tex_nchannel[index]
        texture = model.tex_data[model.tex_adr[index] :][: np.prod(shape)].reshape(shape)[..., :3]
    colour = tint if texture is None else tint * texture[::8, ::8].mean(axis=(0, 1)) / 255
    if model.geom_type[geom] == _GEOM.mjGEOM_BOX:
        return box_mesh(make_boxes(np.zeros(3), size), colour)
    if model.geom_type[geom] != _GEOM.mjGEOM_MESH:
        return plain_mesh(_cylinder(*model.geom_aabb[geom, [3, 5]]), colour)
    mesh = model.geom_dataid[geom]
    faces = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
    triangles = model.mesh_vert[model.mesh_vertadr[mesh] :][model.mesh_face[faces]].astype(float)
    if texture is None or model.mesh_texcoordadr[mesh] < 0:
        return plain_mesh(triangles, colour)
    places = model.mesh_texcoord[model.mesh_texcoordadr[mesh] :][model.mesh_facetexcoord[faces]]
    textured = textured_mesh(triangles, places, texture)
    return Mesh(textured.triangles, textured.colours * tint)


def _cylinder(radius: float, half_length: float) -> Array:
    rim = radius * np.exp(2j * np.pi * np.arange(24) / 24)
    points = np.array([[each.real, each.imag, z] for each in rim for z in (-half_length, half_length)])
    triangles = points[ConvexHull(points).simplices]
    return np.where(np.linalg.det(triangles)[:, None, None] > 0, triangles, triangles[:, ::-1])
