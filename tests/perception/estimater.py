"""A stand-in with the interface of FoundationPose's module of this name. It registers by ICP on the CPU."""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

print("It logs to standard output.")
dr = SimpleNamespace(RasterizeCudaContext=object)


class ScorePredictor:
    pass


class PoseRefinePredictor:
    pass


class FoundationPose:
    def __init__(
        self,
        model_pts,
        model_normals,
        symmetry_tfs=None,
        mesh=None,
        scorer=None,
        refiner=None,
        glctx=None,
        debug=0,
        debug_dir="/proc/the-author's-home",
    ):
        assert isinstance(scorer, ScorePredictor) and isinstance(refiner, PoseRefinePredictor) and glctx
        assert model_pts.shape == model_normals.shape and len(mesh.visual.vertex_colors) == len(model_pts)
        os.makedirs(debug_dir, exist_ok=True)  # noqa: PTH103
        self.model_center = mesh.bounds.mean(axis=0)
        self.points, self.pose_last = np.array(mesh.vertices - self.model_center), None
        self.tree = cKDTree(self.points)

    def get_tf_to_centered_mesh(self):
        transform = torch.eye(4)
        transform[:3, 3] = -torch.as_tensor(self.model_center)
        return transform

    def register(self, K, rgb, depth, ob_mask, ob_id=None, glctx=None, iteration=5):
        seen = self._cloud("register", K, rgb, depth, ob_mask)
        pose = np.eye(4)
        if len(seen) < 4 or Path("blind").exists():
            return pose
        pose[:3, 3] = seen.mean(axis=0)
        starts = [pose @ _pose(rotation) for rotation in Rotation.random(60, random_state=0).as_matrix()]
        return self._finish(min((self._fit(seen[::4], start) for start in starts), key=lambda fit: fit[0])[1])

    def track_one(self, rgb, depth, K, iteration, extra={}):  # noqa: B006
        if self.pose_last is None:
            raise RuntimeError
        start = self.pose_last.reshape(4, 4).numpy().astype(float)
        seen = self._cloud("track", K, rgb, depth, np.ones(depth.shape, bool))
        near = self.tree.query((seen - start[:3, 3]) @ start[:3, :3], distance_upper_bound=0.008)[0] < 1
        return self._finish(self._fit(seen[near], start)[1] if near.sum() > 20 else start)

    def _cloud(self, call, K, rgb, depth, mask):
        assert K.shape == (3, 3) and rgb.dtype == np.uint8 and rgb.shape == (*depth.shape, 3) == (*mask.shape, 3)
        assert np.isfinite(depth).all() and 0.1 < np.median(depth) < 3
        with Path("calls").open("a") as calls:
            print(call, file=calls)
        if Path("crash").exists():
            raise MemoryError("CUDA out of memory")
        rows, columns = np.nonzero(mask & (depth >= 0.1))
        return np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(K).T * depth[rows, columns, None]

    def _fit(self, seen, pose):
        for _ in range(15):
            gaps, nearest = self.tree.query((seen - pose[:3, 3]) @ pose[:3, :3])
            own = self.points[nearest]
            pose = _pose(Rotation.align_vectors(seen - seen.mean(axis=0), own - own.mean(axis=0))[0].as_matrix())
            pose[:3, 3] = seen.mean(axis=0) - pose[:3, :3] @ own.mean(axis=0)
        return gaps.mean(), pose

    def _finish(self, pose):
        self.pose_last = torch.as_tensor(pose, dtype=torch.float)
        return (self.pose_last @ self.get_tf_to_centered_mesh()).numpy()


def _pose(rotation):
    pose = np.eye(4)
    pose[:3, :3] = rotation
    return pose
