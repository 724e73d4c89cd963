"""The robot file: one arm, its gripper, its cameras and its limits. Places are a task's x and y, and a height."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lilo.errors import InputError, choose, unknown
from lilo.plugins import is_reference
from lilo.tasks.task import Name, Radians
from robots.limits import FASTEST, SLOW
from stella.documents import ANY_CASE, NearbyPath, Strict, Version, files_beside, in_units, locate, opened
from stella.faults import marked

SIMULATED = "simulated"
MAX_CAMERAS = 8


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] >= span[1]:
        raise InputError(f"{list(span)} is not a range. Give [low, high].")
    return span


def _text(value: Any) -> Any:
    if isinstance(value, int):  # YAML would have taken a serial number's leading zeros
        raise InputError("Put it in quotes.")
    return value


def _arm(name: str) -> str:
    return name if is_reference(name) else choose("arm", name.lower(), ["piper", "panda", "fr3", "module:object"])


METRES = in_units("metres")
Metres = Annotated[float, Field(ge=-3, le=3), METRES]
Point = tuple[Metres, Metres, Metres]
Range = Annotated[tuple[Metres, Metres], AfterValidator(_rising)]
Count = Annotated[int, Field(ge=0, le=255)]
Pixels = Annotated[int, Field(ge=32, le=4096), in_units("pixels")]
Address = Annotated[str, AfterValidator(lambda text: SIMULATED if text.strip().lower() == SIMULATED else text.strip())]


class Base(Strict):
    """Where the arm stands."""

    x: Metres = Field(description="In metres from the table's centre, as in a task file.")
    y: Metres = Field(description="In metres from the table's centre, as in a task file.")
    height: Metres = Field(description="In metres above the table.")
    yaw: Radians = Field(default=0, description="In radians.")


class Workspace(Strict):
    """The box that the whole hand stays in."""

    x: Range = Field(default=(-3, 3), description="[low, high] in metres.")
    y: Range = Field(default=(-3, 3), description="[low, high] in metres.")
    z: Range = Field(default=(0, 3), description="[low, high] in metres above the table.")


class Gripper(Strict):
    """The arm's own, or a Robotiq 2F-85 on a Franka."""

    kind: Annotated[Literal["own", "robotiq"], ANY_CASE] = Field(default="own", description="Whose gripper it is.")
    port: str | None = Field(default=None, description="A Robotiq's serial port.")
    force: Annotated[float, Field(gt=0, le=1), in_units("parts of 1")] = Field(
        default=0.3, description="A share of its most."
    )
    stroke: Annotated[tuple[Count, Count], AfterValidator(_rising)] | None = Field(
        default=None, description="A Robotiq's counts when it is open and when it is shut."
    )
    length: Annotated[float, Field(ge=0.05, le=0.4), METRES] | None = Field(
        default=None, description="In metres, from the flange to 9 mm short of the fingertips."
    )
    turn: Radians | None = Field(default=None, description="In radians, from the flange's x to the closing axis.")


class Camera(Strict):
    """A real camera, which `lilo calibrate` locates, or a simulated robot's."""

    kind: Annotated[Literal["realsense", "zed", "usb", "virtual"], ANY_CASE] = Field(description="Its driver.")
    device: Annotated[str | None, BeforeValidator(_text)] = Field(
        default=None, description="A serial number in quotes or, for `usb`, a path in /dev/v4l/by-id."
    )
    on_wrist: bool = Field(default=False, description="Whether it moves with the gripper.")
    size: tuple[Pixels, Pixels] = Field(default=(640, 480), description="Width and height, in pixels.")
    python: NearbyPath | None = Field(default=None, description="For a ZED, the path of a Python that has its SDK.")
    position: Point | None = Field(
        default=None, description="Of a virtual camera, in metres; on the wrist, in the gripper's frame."
    )
    target: Point | None = Field(default=None, description="The point that a virtual camera looks at.")
    field_of_view: Annotated[float, Field(ge=10, le=120), in_units("degrees")] = Field(
        default=45, description="Of a virtual camera, in degrees."
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind == "virtual":
            if not (self.position and self.target) or math.dist(self.position, self.target) < 1e-6:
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
    """One arm, its gripper, its cameras and its limits."""

    version: Version
    arm: Annotated[str, AfterValidator(_arm)] = Field(description="piper, panda, fr3, or module:object for your own.")
    address: Address | None = Field(default=None, description="A CAN interface, an IP address, or `simulated`.")
    base: Base = Field(description="Where the arm stands. Measure its height to a millimetre or two.")
    gripper: Gripper = Field(default=Gripper(), description="By default the arm's own.")
    cameras: dict[Name, Camera] = Field(
        default={}, max_length=MAX_CAMERAS, description="By name. A task needs one on the wrist and a fixed one."
    )
    speed: Annotated[float, Field(ge=0.01, le=FASTEST), in_units("metres a second")] = Field(
        default=SLOW, description="The gripper's limit, in metres a second."
    )
    workspace: Workspace = Field(
        default=Workspace(), description="Where the whole hand stays: by default, above the table."
    )
    patience: Annotated[float, Field(gt=0, le=60), in_units("seconds")] = Field(
        default=2, description="Seconds that the policy may take over an answer."
    )
    realtime: bool = Field(default=True, description="Whether a Franka insists on a real-time kernel.")
    leader: str | None = Field(default=None, description="The CAN interface of a Piper to record with.")
    ask: bool = Field(default=False, description="Treat a simulated robot as a real one, with an operator.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.address:
            kind = "its CAN interface" if self.arm == "piper" else "its IP address" if self.franka else "where it is"
            raise marked(
                InputError(f"There is no default robot. Give {kind}, or write `address: {SIMULATED}`."), "address"
            )
        if self.gripper.kind == "robotiq" and (not self.franka or self.simulated == bool(self.gripper.port)):
            raise marked(
                InputError("A Robotiq goes on a Franka, and has a `port` unless the robot is simulated."), "gripper"
            )
        if self.leader and (self.arm != "piper" or self.leader == self.address):
            raise marked(
                InputError("It is a second real Piper. Name the CAN interface that it has to itself."), "leader"
            )
        if self.simulated and self.arm == "panda":
            raise marked(InputError("franky-sim has only the FR3. Write `arm: fr3`."), "arm")
        for name, camera in self.cameras.items():
            if (camera.kind == "virtual") != self.simulated:
                raise marked(
                    InputError("A simulated robot has only virtual cameras, and a real one none."), "cameras", name
                )
        if sum(camera.on_wrist for camera in self.cameras.values()) > 1:
            raise marked(InputError("Only one camera can be `on_wrist`. Remove the others."), "cameras")
        return self

    @property
    def franka(self) -> bool:
        return self.arm in ("panda", "fr3")

    @property
    def simulated(self) -> bool:
        return self.address == SIMULATED

    @property
    def attended(self) -> bool:
        """Whether an operator confirms motion and judges the outcome."""
        return self.ask or not self.simulated


def read_robot(name: str | Path) -> RobotFile:
    if not (path := locate(name)).is_file():
        if is_reference(str(name)):
            raise InputError(f"An arm of your own needs a robot file, with `arm: {name}`. See docs/hardware.md.")
        error = unknown("robot file", str(name), files_beside(path))
        raise InputError(f"{error} Give libero, or the path of a robot file: see docs/hardware.md.")
    with opened(path, InputError) as document:
        return RobotFile.model_validate(document, context=path.parent)
