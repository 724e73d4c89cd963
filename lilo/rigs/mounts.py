"""Where a robot's cameras are: the calibration file that lies beside its robot file."""

import io
from dataclasses import astuple
from pathlib import Path

import numpy as np
from pydantic import Field, PositiveFloat
from ruamel.yaml import YAML
from scipy.spatial.transform import Rotation

from lilo.errors import InputError
from lilo.rigs.robot_file import Camera, Pixels, Point, RobotFile
from lilo.tasks.task import Name, Radians
from perception.cameras import Lens
from perception.poses import UP, Pose, invert, make_pose, turn
from robots.cameras.mounted import Mount
from stella.documents import Strict, Version, locate, opened
from stella.files import whole

ORIGIN = 0, 0, 0


class Calibrated(Strict):
    """One camera, as it was when it was calibrated."""

    device: str | None = Field(description="As in the robot file. If that changes, this entry is not used.")
    on_wrist: bool = Field(description="As in the robot file.")
    size: tuple[Pixels, Pixels] = Field(description="The width and height, in pixels, that `lens` is for.")
    position: Point = Field(description="In metres, in the frame of the base or, on the wrist, of the gripper.")
    rotation: tuple[Radians, Radians, Radians] = Field(description="A rotation vector in that frame, in radians.")
    lens: tuple[PositiveFloat, PositiveFloat, float, float] | None = Field(
        default=None, description="fx, fy, cx and cy in pixels, for a camera that does not report its own."
    )
    distortion: tuple[float, float, float, float, float] | None = Field(
        default=None, description="OpenCV's k1, k2, p1, p2 and k3."
    )

    def is_of(self, camera: Camera) -> bool:
        same_size = self.lens is None or self.size == camera.size
        return same_size and (self.device, self.on_wrist) == (camera.device, camera.on_wrist)


class Calibration(Strict):
    """Where `lilo calibrate` found a robot's cameras."""

    version: Version
    cameras: dict[Name, Calibrated] = Field(description="By their names in the robot file.")


def calibration_path(robot: str | Path) -> Path:
    return locate(robot).with_suffix(".calibration.yaml")


def base_pose(setup: RobotFile, table: Point = ORIGIN) -> Pose:
    """In a world that has the table's origin at `table`."""
    return make_pose(np.add(table, (setup.base.x, setup.base.y, setup.base.height)), turn(setup.base.yaw * UP))


def true_mount(setup: RobotFile, camera: Camera) -> Mount:
    """A virtual camera's. The top of its picture is up or, on the wrist, towards the gripper's +y."""
    ahead = np.subtract(np.array(camera.target), np.array(camera.position))
    up = [0, 1, 0] if camera.on_wrist else [1e-6, 0, 1]
    rotation = Rotation.align_vectors([ahead, up], [[0, 0, 1], [0, -1, 0]], [np.inf, 1])[0].as_matrix()
    pose = make_pose(np.array(camera.position), rotation)
    return Mount(pose if camera.on_wrist else invert(base_pose(setup)) @ pose, camera.on_wrist)


def read_mounts(robot: str | Path, setup: RobotFile) -> dict[str, Mount]:
    """Of the cameras that are calibrated as they now are. A virtual one that is not is taken to be where it is."""
    mounts = {name: true_mount(setup, camera) for name, camera in setup.cameras.items() if setup.simulated}
    for name, entry in _entries(robot).items():
        if name in setup.cameras and entry.is_of(setup.cameras[name]):
            pose, lens = make_pose(entry.position, turn(entry.rotation)), entry.lens and Lens(*entry.lens)
            mounts[name] = Mount(pose, entry.on_wrist, lens, list(entry.distortion or ()))
    return mounts


def write_mount(robot: str | Path, name: str, camera: Camera, mount: Mount) -> None:
    entry = Calibrated(
        **camera.model_dump(include={"device", "on_wrist", "size"}),
        position=mount.pose[:3, 3].round(6).tolist(),
        rotation=Rotation.from_matrix(mount.pose[:3, :3]).as_rotvec().round(6).tolist(),
        lens=astuple(mount.lens) if mount.lens else None,
        distortion=np.ravel(mount.distortion).tolist() or None,
    )
    calibration = Calibration(version=1, cameras=_entries(robot) | {name: entry})
    YAML(typ="safe", pure=True).dump(calibration.model_dump(mode="json"), text := io.StringIO())
    with whole(calibration_path(robot)) as partial:
        partial.write_text(text.getvalue(), "utf-8")


def _entries(robot: str | Path) -> dict[str, Calibrated]:
    if not (path := calibration_path(robot)).exists():
        return {}
    with opened(path, InputError) as document:
        return Calibration.model_validate(document).cameras
