"""A user's mesh in place of a catalogue's: reading it, and giving it a collision shape and regions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy  # which loads `ndimage` only when it is used

from perception.boxes import Boxes, box_around, moved
from perception.errors import PerceptionError
from perception.meshes import Mesh, joined, plain_mesh, textured_mesh
from perception.models import Link, Model, Site
from perception.poses import invert, make_pose

_FORMATS = (".glb", ".obj", ".ply", ".stl")
_MOST_BYTES = 100_000_000
_SMALLEST, _LARGEST = 0.005, 1.0  # metres across
_CELLS, _FINEST = 14, 0.005  # of the grid that a collision shape is built on


def read_mesh(path: Path, scale: float = 1) -> Mesh:
    import trimesh

    if path.suffix.lower() not in _FORMATS or path.stat().st_size > _MOST_BYTES:
        raise PerceptionError(f"{path} is not a mesh that lilo reads. Give one of {', '.join(_FORMATS)}, up to 100 MB.")
    try:
        pieces = [each for each in trimesh.load_scene(path).dump() if len(getattr(each, "faces", ()))]
    except Exception as error:  # trimesh lets through whatever its parsers meet
        raise PerceptionError(f"{path} is damaged ({type(error).__name__}: {error}). Export it again.") from error
    if not pieces:
        raise PerceptionError(f"{path} has no triangles. Export it again, as a surface.")
    size = scale * np.ptp(np.vstack([piece.vertices for piece in pieces]), axis=0).max()
    if not _SMALLEST < size < _LARGEST:
        raise PerceptionError(f"{path} is {size:.3g} m across. If it is in millimetres, give it `scale: 0.001`.")
    meshes = []
    for piece in pieces:
        triangles, visual = scale * np.array(piece.triangles), piece.visual
        material = getattr(visual, "material", None)
        picture = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
        if picture and visual.uv is not None:
            places = visual.uv[piece.faces] * [1, -1] + [0, 1]
            meshes.append(textured_mesh(triangles, places, np.asarray(picture.convert("RGB"))))
        elif visual.kind in ("vertex", "face"):
            meshes.append(Mesh(triangles, visual.vertex_colors[piece.faces, :3] / 255))
        else:
            meshes.append(plain_mesh(triangles))
    return joined(meshes)


def remeshed(model: Model, mesh: Mesh) -> Model:
    """`mesh` stands with z up. The origin and the regions keep their places in proportion to the bounding box."""
    stood = make_pose(rotation=model.standing)
    old, new = (box_around(each.triangles.reshape(-1, 3))[0] for each in (model.base.mesh.moved(stood), mesh))
    stretch = new[12:] / old[12:]
    own_from_mesh = invert(stood) @ make_pose(old[:3] * stretch - new[:3])

    def stretched(site: Site) -> Site:
        pose = stood @ site.pose
        place = make_pose(pose[:3, 3] * stretch, pose[:3, :3])
        return Site(invert(stood) @ place, site.half_size * (stretch @ abs(pose[:3, :3])))

    base = Link(mesh.moved(own_from_mesh), moved(solid_boxes(mesh), own_from_mesh))
    return replace(model, base=base, sites={name: stretched(site) for name, site in model.sites.items()})


def solid_boxes(mesh: Mesh) -> Boxes:
    """Boxes that cover it and leave its hollows open: runs of a grid's cells, each shrunk to what it holds."""
    points = mesh.sample(60_000)[0]
    low, extent = points.min(axis=0), np.ptp(points, axis=0) + 1e-9
    counts = np.clip(extent / _FINEST, 1, _CELLS).astype(int)
    cells = ((points - low) / extent * counts).astype(int)
    left = np.zeros(counts, bool)
    left[tuple(cells.T)] = True
    left, boxes = scipy.ndimage.binary_fill_holes(left), []
    while left.any():
        start = np.argwhere(left)[0]
        stop = start + 1
        for step in np.eye(3, dtype=int)[::-1]:
            while (stop + step <= counts).all() and left[tuple(map(slice, start, stop + step))].all():
                stop += step
        left[tuple(map(slice, start, stop))] = False
        held = points[((start <= cells) & (cells < stop)).all(axis=1)]
        boxes.append(box_around(held if len(held) else low + np.array([start, stop]) * extent / counts))
    return np.vstack(boxes)
