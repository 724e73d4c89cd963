"""The embedded detector: every lump of points that no known object explains."""

from collections.abc import Collection

import numpy as np

from perception.backends import Detection
from perception.looks import Look

_VOXEL = 0.008
_FEWEST_IN_VOXEL, _FEWEST = 2, 20  # points; fewer are noise


class Clusters:
    """Implements `Detector`. Objects that touch make one lump, which the pose estimator takes apart."""

    def detect(self, look: Look, kinds: Collection[str] = ()) -> list[Detection]:
        import open3d

        free = look.unexplained()
        cells = np.floor(look.points[free] / _VOXEL).astype(np.int64)
        keys = cells @ [1 << 40, 1 << 20, 1]
        _, first, cell, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        solid, labels = counts >= _FEWEST_IN_VOXEL, np.full(len(counts), -1)
        if solid.any():
            voxels = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(cells[first[solid]].astype(float)))
            labels[solid] = voxels.cluster_dbscan(eps=1.8, min_points=3)
        labels = labels[cell]
        return [Detection(free[labels == each]) for each in np.flatnonzero(np.bincount(labels + 1)[1:] >= _FEWEST)]
