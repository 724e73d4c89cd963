"""Runs in FoundationPose's own Python (3.9 or later), where lilo is not installed: CHECKOUT SOCKET SCRATCH.

A message is its length in 8 bytes, then an .npz file.
"""

import io
import socket
import sys
from typing import Any

import numpy as np

_REGISTER_ROUNDS, _TRACK_ROUNDS = 5, 2


def send(stream: Any, **arrays: Any) -> None:
    content = io.BytesIO()
    np.savez(content, **arrays)
    stream.write(content.tell().to_bytes(8, "big") + content.getvalue())
    stream.flush()


def receive(stream: Any) -> dict[str, np.ndarray]:
    """Empty once the other side has gone."""
    size = int.from_bytes(stream.read(8), "big")
    content = stream.read(size)
    return dict(np.load(io.BytesIO(content), allow_pickle=False)) if 0 < size == len(content) else {}


def serve(stream: Any, scratch: str) -> None:
    import estimater
    import trimesh

    shared = {"scorer": estimater.ScorePredictor(), "refiner": estimater.PoseRefinePredictor()}
    shared["glctx"] = estimater.dr.RasterizeCudaContext()
    estimators = {}
    send(stream, ready=True)
    while request := receive(stream):
        key = int(request["model"])
        if "vertices" in request:
            faces = np.arange(len(request["vertices"])).reshape(-1, 3)
            mesh = trimesh.Trimesh(request["vertices"], faces, vertex_colors=request["colours"])
            estimators[key] = estimater.FoundationPose(
                model_pts=mesh.vertices,
                model_normals=mesh.vertex_normals,
                mesh=mesh,
                debug=0,
                debug_dir=scratch,
                **shared,
            )
            send(stream, ready=True)
        else:
            send(stream, poses=_estimate(estimators[key], request))


def _estimate(estimator: Any, request: dict[str, np.ndarray]) -> np.ndarray:
    """One pose, or none."""
    picture = {"K": request["K"], "rgb": request["rgb"], "depth": request["depth"]}
    if "mask" in request:
        estimator.pose_last = None
        pose = estimator.register(ob_mask=request["mask"], iteration=_REGISTER_ROUNDS, **picture)
        # With too little depth under the mask, it returns an identity rotation and starts no track.
        return np.empty((0, 4, 4)) if estimator.pose_last is None else pose[None]
    to_centre = estimator.get_tf_to_centered_mesh()  # it tracks the pose of the centred mesh
    estimator.pose_last = to_centre.new_tensor(request["start"]) @ to_centre.inverse()
    return estimator.track_one(iteration=_TRACK_ROUNDS, **picture)[None]


if __name__ == "__main__":
    sys.path[0] = sys.argv[1]
    serve(socket.socket(fileno=int(sys.argv[2])).makefile("rwb"), sys.argv[3])
