"""The robot file: one arm, its gripper, its cameras and its limits. Places are a task's x and y, and a height."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lilo.documents import Strict, blaming, read_yaml
from lilo.errors import InputError, unknown
from lilo.tasks.task import Name
from robots.limits import FASTEST, SLOW

SIMULATED = "simulated"


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise InputError(f"{list(span)} is not a range. Give [low, high].")
    return span


def _text(value: Any) -> Any:
    if isinstance(value, int):  # YAML would have taken a serial number's leading zeros
        raise InputError("Put it in quotes.")
    return value


Metres = Annotated[float, Field(ge=-3, le=3)]
Radians = Annotated[float, Field(ge=-6.3, le=6.3)]
Point = tuple[Metres, Metres, Metres]
Range = Annotated[tuple[Metres, Metres], AfterValidator(_rising)]
Count = Annotated[int, Field(ge=0, le=255)]
Pixels = Annotated[int, Field(ge=32, le=4096)]


class Base(Strict):
    x: Metres
    y: Metres
    height: Metres
    yaw: Radians = 0


class Workspace(Strict):
    x: Range = (-3, 3)
    y: Range = (-3, 3)
    z: Range = (0, 3)


class Gripper(Strict):
    kind: Literal["own", "robotiq"] = "own"
    port: str | None = None
    force: Annotated[float, Field(gt=0, le=1)] = 0.3
    stroke: Annotated[tuple[Count, Count], AfterValidator(_rising)] | None = None
    length: Annotated[float, Field(ge=0.05, le=0.4)] | None = None
    turn: Radians | None = None


class Camera(Strict):
    kind: Literal["realsense", "zed", "usb", "virtual"]
    device: Annotated[str | None, BeforeValidator(_text)] = None
    on_wrist: bool = False
    size: tuple[Pixels, Pixels] = (640, 480)
    python: Path | None = None
    position: Point | None = None
    target: Point | None = None
    field_of_view: Annotated[float, Field(ge=10, le=120)] = 45

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind == "virtual":
            if not (self.position and self.target) or np.allclose(self.position, self.target):
                raise InputError("Give a virtual camera a `position`, and another point as its `target`.")
            if max(self.size) > 640:
                raise InputError("A virtual camera has at most 640 pixels a side. Lower its `size`.")
        elif self.position or self.target:
            raise InputError("`lilo calibrate` finds where a real camera is. Remove `position` and `target`.")
        elif not self.device:
            raise InputError("Give its `device`: a serial number in quotes or, for `usb`, a path in /dev/v4l/by-id.")
        if self.kind == "zed" and not (self.python and str(self.device).isdecimal()):
            raise InputError("Give a ZED its serial number as `device`, and as `python` the one that has its SDK.")
        return self


class RobotFile(Strict):
    version: Literal[1]
    arm: Literal["piper", "panda", "fr3"]
    address: str | None = None
    base: Base
    gripper: Gripper = Gripper()
    cameras: Annotated[dict[Name, Camera], Field(max_length=8)] = {}
    speed: Annotated[float, Field(ge=0.01, le=FASTEST)] = SLOW
    workspace: Workspace = Workspace()
    patience: Annotated[float, Field(gt=0, le=60)] = 2
    realtime: bool = True
    leader: str | None = None
    ask: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.address or "").strip():
            kind = "its CAN interface" if self.arm == "piper" else "its IP address"
            raise InputError(f"There is no default robot. Give {kind} as `address`, or write `address: {SIMULATED}`.")
        if self.gripper.kind == "robotiq" and (self.arm == "piper" or self.simulated == bool(self.gripper.port)):
            raise InputError("A Robotiq goes on a Franka, and has a serial `port` unless the robot is simulated.")
        if self.leader and (self.arm != "piper" or self.leader == self.address):
            raise InputError("A `leader` is a second real Piper. Name the CAN interface that it has to itself.")
        if self.simulated and self.arm == "panda":
            raise InputError("franky-sim has only the FR3. Write `arm: fr3`.")
        for name, camera in self.cameras.items():
            if (camera.kind == "virtual") != self.simulated:
                raise InputError(f"A simulated robot has only virtual cameras, and a real one none. Change {name!r}.")
        if sum(camera.on_wrist for camera in self.cameras.values()) > 1:
            raise InputError("Only one camera can be `on_wrist`. Remove the others.")
        return self

    @property
    def simulated(self) -> bool:
        return self.address == SIMULATED

    @property
    def attended(self) -> bool:
        """Whether an operator confirms motion and judges the outcome."""
        return self.ask or not self.simulated


def read_robot(name: str | Path) -> RobotFile:
    if not (path := Path(name).expanduser()).is_file():
        raise unknown("robot file", str(name), [str(other) for other in path.parent.glob("*.yaml")])
    with blaming(path):
        return RobotFile.model_validate(read_yaml(path, "robot file", "docs/hardware.md"))
