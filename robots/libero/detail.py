"""Lighter meshes and textures, made once for each file and kept in the user's cache. Physics reads none of them.

LIBERO's own take seconds to compile and hundreds of megabytes, and a software renderer's time goes to their triangles.
"""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

import mujoco
import numpy as np
from PIL import Image, PngImagePlugin
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from perception.jit import CACHE


class Detail(NamedTuple):
    cells: int  # a mesh keeps one vertex in each cell of a grid this many across; 0 leaves it whole
    texels: int = 256  # across a texture, at most
    few_faces: int = 700  # a mesh with no more is not thinned


LIGHT, FINE, WHOLE = Detail(14), Detail(64, 1024), Detail(0, 1024)
_RECIPE = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()  # what other code made is not reused


def thinned(xml: str, detail: Detail, meshes: Mapping[str, Detail] | None = None) -> str:
    """A model with the same bodies, geoms and physics, and lighter looks. `meshes` have details of their own."""
    tree = ElementTree.fromstring(xml)
    physical = {geom.get("mesh") for geom in tree.iter("geom") if not _is_visual(geom)}
    for mesh in tree.iterfind("asset/mesh[@file]"):
        cells, _, few_faces = (meshes or {}).get(mesh.attrib["name"], detail)
        if cells and mesh.get("name") not in physical:
            mesh.set("file", _kept(_write_mesh, mesh.attrib["file"], ".msh", cells, few_faces))
            mesh.set("inertia", "shell")  # it may no longer enclose a volume
    for texture in tree.iterfind("asset/texture[@file]"):
        texture.set("file", _kept(_write_texture, texture.attrib["file"], ".png", detail.texels))
    return ElementTree.tostring(tree, encoding="unicode")


def _is_visual(geom: ElementTree.Element) -> bool:
    """LIBERO's models take their masses from group 0 alone."""
    return geom.get("contype") == geom.get("conaffinity") == "0" and geom.get("group", "0") != "0"


def _kept(write: Callable[..., None], source: str, suffix: str, *settings: int) -> str:
    """The file that `write` makes of `source`. Processes may race to make it."""
    found = Path(source).stat()
    key = repr((_RECIPE, os.path.realpath(source), found.st_size, found.st_mtime_ns, settings))
    path = CACHE / "assets" / (hashlib.sha256(key.encode()).hexdigest()[:32] + suffix)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as file:
            write(source, file, *settings)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(path)
    return str(path)


def _write_texture(source: str, file: IO[bytes], texels: int) -> None:
    with Image.open(source) as image:
        chunks, pixels = PngImagePlugin.PngInfo(), np.asarray(image.convert("RGB"))
        if "srgb" in image.info:  # MuJoCo shades such a texture differently
            chunks.add(b"sRGB", bytes([image.info["srgb"]]))
    height, width, _ = pixels.shape
    stride, texels = max(1, width // (2 * texels)), min(texels, width)
    small = Image.fromarray(pixels[::stride, ::stride]).resize((texels, max(1, height * texels // width)))
    small.save(file, "PNG", pnginfo=chunks, compress_level=1)


def _write_mesh(source: str, file: IO[bytes], cells: int, few_faces: int) -> None:
    """In MuJoCo's MSH format: four counts, then vertices, normals, texture coordinates and faces."""
    model = _compile_mesh(source)
    vertices, faces = model.mesh_vert, model.mesh_face
    if len(faces) > few_faces:
        faces = _representatives(vertices, cells)[faces]
    corners = np.stack([faces, model.mesh_facenormal, model.mesh_facetexcoord], axis=-1)
    corners = corners[(faces != np.roll(faces, 1, axis=1)).all(axis=1)].reshape(-1, 3)
    hull = ConvexHull(vertices, qhull_options="QJ").vertices  # in no face, but the arm's shape is read off them
    used, faces = np.unique(np.vstack([corners, hull[:, None] * [1, 0, 0]]), axis=0, return_inverse=True)
    axes = Rotation.from_quat(model.mesh_quat[0], scalar_first=True).as_matrix()
    places = model.mesh_texcoord[used[:, 2]] if model.nmeshtexcoord else np.empty(0)
    file.write(np.array([len(used), len(used), len(places), len(corners) // 3], np.int32).tobytes())
    for numbers in (vertices[used[:, 0]] @ axes.T + model.mesh_pos[0], model.mesh_normal[used[:, 1]] @ axes.T, places):
        file.write(numbers.astype(np.float32).tobytes())
    file.write(faces[: len(corners)].astype(np.int32).tobytes())


def _compile_mesh(source: str) -> Any:
    spec = mujoco.MjSpec()
    spec.add_mesh(name="mesh", file=source)
    return spec.compile()


def _representatives(vertices: np.ndarray, cells: int) -> np.ndarray:
    """For each vertex, the index of the one that stands for its cell."""
    low, extent = vertices.min(axis=0), np.ptp(vertices, axis=0)
    size = np.minimum(extent.max() / cells, extent / 4) + 1e-9  # thin things keep a few cells across
    keys = np.ravel_multi_index(((vertices - low) / size).astype(int).T, (cells + 1,) * 3)
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    return first[cell]
