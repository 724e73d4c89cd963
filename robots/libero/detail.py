"""Lighter meshes and textures for drawing. A software renderer's time goes to triangles, not pixels."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

_FEW_FACES = 700


@contextmanager
def reduced(model: Any, cells: int | np.ndarray, texels: int) -> Iterator[None]:
    """Thin the model's assets while a render context uploads them, then put everything back.

    A mesh keeps one vertex per cell of a grid `cells` across, and a texture is at most `texels` wide.
    `cells` may be given for each mesh, with 0 for one to leave whole.
    """
    originals: list[tuple[np.ndarray, np.ndarray]] = []

    def overwrite(array: np.ndarray, start: int, values: Any) -> None:
        view = array[start : start + len(values)]
        originals.append((view, view.copy()))
        view[:] = values

    cells = np.broadcast_to(cells, model.nmesh)
    try:
        for mesh in np.flatnonzero((model.mesh_facenum > _FEW_FACES) & (cells > 0)):
            start, count = model.mesh_faceadr[mesh], model.mesh_facenum[mesh]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            faces = _representatives(vertices, int(cells[mesh]))[model.mesh_face[start : start + count]]
            kept = np.flatnonzero((faces != np.roll(faces, 1, axis=1)).all(axis=1))
            overwrite(model.mesh_face, start, faces[kept])
            overwrite(model.mesh_facenormal, start, model.mesh_facenormal[start + kept])
            overwrite(model.mesh_facetexcoord, start, model.mesh_facetexcoord[start + kept])
            overwrite(model.mesh_facenum, mesh, [len(kept)])
        for texture in np.flatnonzero(model.tex_width > texels):
            start, width, height = model.tex_adr[texture], model.tex_width[texture], model.tex_height[texture]
            pixels = model.tex_data[start:][: height * width * model.tex_nchannel[texture]].reshape(height, width, -1)
            stride = max(1, width // (2 * texels))
            small = Image.fromarray(pixels[::stride, ::stride]).resize((texels, max(1, height * texels // width)))
            overwrite(model.tex_data, start, np.asarray(small).ravel())
            overwrite(model.tex_width, texture, [small.width])
            overwrite(model.tex_height, texture, [small.height])
        yield
    finally:
        for view, values in originals:
            view[:] = values


def _representatives(vertices: np.ndarray, cells: int) -> np.ndarray:
    """For each vertex, the index of the one that stands for its cell."""
    low, extent = vertices.min(axis=0), np.ptp(vertices, axis=0)
    size = np.minimum(extent.max() / cells, extent / 4) + 1e-9  # thin things keep a few cells across
    keys = np.ravel_multi_index(((vertices - low) / size).astype(int).T, (cells + 1,) * 3)
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    return first[cell]
