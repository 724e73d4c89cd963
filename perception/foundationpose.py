"""FoundationPose as the pose estimator, from the user's checkout, in a process of its own."""

import socket
import subprocess
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from perception import foundationpose_worker as worker
from perception.backends import Detection
from perception.errors import PerceptionError
from perception.looks import Look
from perception.models import Model
from perception.poses import Pose, invert
from perception.surfaces import Indices

_MOST_DETECTIONS = 6
_FEWEST = 20  # points


class FoundationPose:
    """Implements `PoseEstimator`. Each call uses the camera that sees most of the object."""

    def __init__(self, checkout: Path, python: Path, timeout: float) -> None:
        if not (checkout / "estimater.py").is_file():
            raise PerceptionError(f"{checkout} has no estimater.py. Give the folder of a FoundationPose checkout.")
        self._checkout, self._python, self._timeout = checkout, python, timeout
        self._start()

    def register(self, look: Look, model: Model, detections: Sequence[Detection], expected: Pose) -> Iterator[Pose]:
        """Where it is expected, then at each detection from the nearest on."""
        yield self.track(look, model, look.around(model.whole.surface, expected), expected)[None]
        lumps = [points for each in detections if len(points := look.unexplained(each.points)) >= _FEWEST]
        lumps.sort(key=lambda points: np.linalg.norm(look.points[points].mean(axis=0) - expected[:3, 3]))
        for points in lumps[:_MOST_DETECTIONS]:
            camera = look.best_camera(points)
            yield self._estimate(look, camera, model, mask=look.mask_of(camera, points))

    def track(self, look: Look, model: Model, points: Indices, expected: Pose) -> Pose:
        if len(points) < _FEWEST:
            return expected
        camera = look.best_camera(points)
        poses = self._estimate(look, camera, model, start=invert(look.frames[camera].world_from_camera) @ expected)
        return poses[0] if len(poses) else expected

    def _estimate(self, look: Look, camera: str, model: Model, **request: Any) -> Pose:
        if not self._stop.alive:
            self._start()
        if model not in self._models:
            mesh = model.whole.mesh
            colours = (255 * np.nan_to_num(mesh.colours, nan=0.5)).astype(np.uint8).reshape(-1, 3)
            self._ask(model=len(self._models), vertices=mesh.triangles.reshape(-1, 3), colours=colours)
            self._models[model] = len(self._models)
        frame = look.frames[camera]
        depth = np.nan_to_num(np.asarray(frame.depth, np.float32), posinf=0, neginf=0)
        picture = {"K": frame.lens.matrix, "rgb": frame.colour, "depth": depth}
        poses = self._ask(model=self._models[model], **picture, **request)["poses"]
        return frame.world_from_camera @ poses[np.isfinite(poses).all(axis=(1, 2))]

    def _start(self) -> None:
        self._models: dict[Model, int] = {}
        scratch = tempfile.TemporaryDirectory(prefix="lilo-foundationpose-")
        self._log = Path(scratch.name) / "log"
        ours, theirs = socket.socketpair()
        with ours, theirs, self._log.open("w") as log:
            command = [self._python, "-E", worker.__file__, self._checkout, theirs.fileno(), scratch.name]
            process = subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                cwd=self._checkout,
            )
            ours.settimeout(self._timeout)
            self._stream = ours.makefile("rwb")
        self._process, self._stop = process, weakref.finalize(self, _stop, process, scratch)
        self._ask()

    def _ask(self, **request: Any) -> dict[str, np.ndarray]:
        try:
            if request:
                worker.send(self._stream, **request)
            answer = worker.receive(self._stream)
        except TimeoutError:
            self._stop()
            raise PerceptionError(
                f"FoundationPose gave no answer in {self._timeout:g} s. Raise its `timeout`."
            ) from None
        except ConnectionError:
            answer = {}
        if not answer:
            *_, last = (
                f"exit status {self._process.wait()}",
                *self._log.read_text(errors="replace").strip().splitlines(),
            )
            self._stop()
            raise PerceptionError(
                f"FoundationPose stopped: {last[:300]}. Check that {self._python} runs its run_demo.py."
            )
        return answer


def _stop(process: subprocess.Popen, scratch: tempfile.TemporaryDirectory) -> None:
    process.kill()
    process.wait()
    scratch.cleanup()
