"""The MJCF of a virtual world: an arm built from its planning model, at a bare table or in a LIBERO scene."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import mujoco
import numpy as np
import PIL.Image
from scipy.spatial.transform import Rotation

from perception.boxes import Boxes, box_axes
from perception.poses import Pose, make_pose
from robots.interface import Arm

BASE, GRIPPER, FINGERS = "arm", "gripper", ("finger0", "finger1")
_PANDA = ("robot0_", "gripper0_", "mount0_")
_BARE_TABLE = """<mujoco><compiler angle="radian"/><option impratio="20" cone="elliptic"/>
<visual><map znear="0.005"/></visual><asset/><worldbody><light pos="0 0 3" directional="true" diffuse="0.5 0.5 0.5"/>
<geom type="box" size="1 1 0.02" pos="0 0 -0.02" group="1" rgba="0.7 0.6 0.5 1"/></worldbody><equality/></mujoco>"""
_SOLID = {"contype": 0, "conaffinity": 1, "group": 1}  # it meets everything but itself
_PAD = {"friction": [2, 0.05, 0.0001], "condim": 4, "solref": [0.01, 0.5]}  # LIBERO's
_FROM_OPENCV = np.diag([1.0, -1, -1, 1])


@dataclass(frozen=True)
class Placement:
    pose: Pose  # in the gripper's frame if `on_wrist`, and else in the world
    on_wrist: bool


@dataclass(frozen=True)
class Print:
    """A picture on a plate. Its frame is at its centre, with z out of it and y towards its top."""

    picture: np.ndarray
    size: tuple[float, float]
    placement: Placement


def build(arm: Arm, scene: str | None, cameras: Mapping[str, tuple[Placement, float]], shown: Print | None) -> Any:
    """`scene` is LIBERO's model, whose Panda is taken out. A camera has a vertical field of view, in degrees."""
    root = fromstring(scene or _BARE_TABLE)
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if not child.get("name", "").startswith(_PANDA)]
    asset, world = _section(root, "asset"), _section(root, "worldbody")
    _section(root, "option").set("integrator", "implicitfast")
    body, motors = _body(world, BASE, arm.world_from_base, 1), _add(root, "actuator")
    for index, (link, offset) in enumerate(zip([*arm.hulls, None], arm.offsets, strict=True)):
        if link:
            _add(asset, "mesh", name=link, vertex=arm.hulls[link])
            _add(body, "geom", type="mesh", mesh=link, rgba=[0.75, 0.75, 0.78, 1], **_SOLID)
        body = _body(body, f"link{index + 1}" if link else GRIPPER, offset, 0.4)
        if link:
            _add(body, "joint", name=f"joint{index}", range=arm.limits[index] + [-0.04, 0.04], armature=0.1, damping=1)
            _add(motors, "position", joint=f"joint{index}", kp=4000, kv=120)
    _boxes(body, arm.hand.palm)
    for name, side, shape in zip(FINGERS, (-1, 1), arm.hand.fingers, strict=True):
        finger, stroke = _body(body, name, np.eye(4), 0.05), [0, arm.hand.max_opening / 2]
        _add(
            finger,
            "joint",
            name=name,
            type="slide",
            axis=[side, 0, 0],
            range=stroke,
            armature=1,
            damping=100,
            solreflimit=[0.004, 1],
        )
        _boxes(finger, shape, **_PAD)
        _add(motors, "position", joint=name, kp=4000, forcerange=[-1, 1])
    _add(_section(root, "equality"), "joint", joint1=FINGERS[0], joint2=FINGERS[1], solref=[0.004, 1])
    for name, (at, fovy) in cameras.items():
        _add(body if at.on_wrist else world, "camera", name=name, fovy=fovy, **_posed(at.pose @ _FROM_OPENCV))
    files = {}
    if shown:
        PIL.Image.fromarray(shown.picture).convert("RGB").save(buffer := io.BytesIO(), "PNG")
        files["print.png"], at = buffer.getvalue(), shown.placement
        _add(asset, "texture", name="print", type="2d", file="print.png")
        _add(asset, "material", name="print", texture="print", specular=0, emission=0.3)
        plate = {"size": [*np.divide(shown.size, 2), 0.001], **_posed(at.pose @ make_pose((0, 0, -0.001)))}
        _add(
            body if at.on_wrist else world,
            "geom",
            type="box",
            material="print",
            contype=0,
            conaffinity=0,
            group=1,
            **plate,
        )
    return mujoco.MjModel.from_xml_string(tostring(root, encoding="unicode"), files)


def _section(root: Element, tag: str) -> Element:
    return next(root.iterfind(tag))


def _add(parent: Element, tag: str, **attributes: Any) -> Element:
    return SubElement(parent, tag, {key: " ".join(map(str, np.ravel(value))) for key, value in attributes.items()})


def _posed(pose: Pose) -> dict[str, Any]:
    return {"pos": pose[:3, 3], "quat": Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True)}


def _body(parent: Element, name: str, pose: Pose, mass: float) -> Element:
    body = _add(parent, "body", name=name, gravcomp=1, **_posed(pose))
    _add(body, "inertial", pos=[0, 0, 0], mass=mass, diaginertia=[0.001] * 3)
    return body


def _boxes(body: Element, boxes: Boxes, **contact: Any) -> None:
    for box, pose in zip(boxes, make_pose(boxes[:, :3], box_axes(boxes)), strict=True):
        _add(body, "geom", type="box", size=box[12:], rgba=[0.3, 0.3, 0.32, 1], **_posed(pose), **_SOLID, **contact)
