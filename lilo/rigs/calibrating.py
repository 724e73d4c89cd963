"""`lilo calibrate`: the arm shows a camera the board from several sides, or the camera's wrist circles the board."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from lilo.errors import InputError, choose
from lilo.rigs.mounts import base_pose, true_mount, write_mount
from lilo.rigs.rehearsal import Props
from lilo.rigs.rig import open_rig
from lilo.rigs.robot_file import Camera, RobotFile, read_robot
from perception.poses import UP, Array, Pose, angle_between, distance_between, invert, make_pose, turn
from robots.calibration.board import Board
from robots.calibration.hand_eye import Calibration, solve
from robots.cameras.mounted import fresh_shot
from robots.clock import wait
from robots.hardware import Hardware
from robots.kinematics import settle
from robots.virtual.model import Placement, Print
from skills.planning import MotionPlanner
from stella.files import refuse_existing

_SHIFT, _TILT, _SPIN = 0.05, 0.35, 0.6  # metres and radians from where the arm starts
_FEWEST_VIEWS = 8
_WORST = 2.0, 0.005, np.radians(1)  # reprojection, position and rotation errors that are still saved
_WORST_SCALE = 0.02  # a printer that fits the page shrinks it by more
_SETTLING_SECONDS = 0.3


@dataclass(frozen=True)
class Outcome:
    calibration: Calibration
    off_truth: tuple[float, float] | None  # for a virtual camera: metres and radians


def write_board(path: Path, board: Board) -> None:
    if path.suffix.lower() != ".pdf":
        raise InputError("Only a PDF keeps the board's size in print. Name a .pdf file.")
    refuse_existing(path)
    Image.fromarray(board.picture()).convert("1").save(path, resolution=0.0254 * board.pixels_per_metre)


def calibrate(robot: str | Path, name: str, board: Board, views: int, seed: int = 0) -> Outcome:
    """The result is saved beside the robot file, unless it is poor."""
    setup = read_robot(robot)
    camera = setup.cameras[choose("camera", name, setup.cameras)]
    start, shown = _stage(setup, camera, board) if setup.simulated else (None, None)
    warning = "The gripper will move up to 9 cm and turn up to 45 degrees. Keep 25 cm around it and the board clear."
    with open_rig(robot, warning, props=Props(shown=shown, seed=seed)) as rig:
        arm, planner, grippers, sightings = rig.robot, MotionPlanner(rig.robot.arm), [], []
        if start is not None:
            arm.follow(planner.posture_for(start[None])[0][None])
        if not board.find(fresh_shot(name, rig.feeds[name], arm.guard).colour):
            place = (
                "Lay the board down and guide the arm" if camera.on_wrist else "Fix it to the hand and guide the arm"
            )
            raise InputError(f"The camera {name} does not see the board. {place} until it fills a third of the view.")
        arm.guard.start()
        first = arm.guard.target
        for joints, _ in zip(_postures(arm, planner, np.random.default_rng(seed)), range(views), strict=False):
            arm.follow(joints[None])
            wait(arm.guard.clock, _SETTLING_SECONDS)
            if sighting := board.find((shot := fresh_shot(name, rig.feeds[name], arm.guard)).colour):
                grippers.append(invert(arm.arm.world_from_base) @ arm.gripper().pose)
                sightings.append(sighting)
        arm.follow(first[None])
    if len(sightings) < _FEWEST_VIEWS:
        remedy = "Start with it in the middle of the view, and the arm far from its limits."
        raise InputError(f"The board was seen from {len(sightings)} poses, and {_FEWEST_VIEWS} are needed. {remedy}")
    found = solve(np.array(grippers), sightings, shot, camera.on_wrist)
    if abs(found.scale - 1) > _WORST_SCALE:
        sizes = f"{1000 * found.scale * board.square:.1f} mm, and not {1000 * board.square:g}"
        raise InputError(f"The board's squares seem to be {sizes}. Measure one for --square, and check `on_wrist`.")
    if not np.less_equal([found.reprojection, found.position_error, found.rotation_error], _WORST).all():
        remedy = "Check `on_wrist`, fix the board and the camera firmly, and ask for more --views."
        raise InputError(f"This calibration is too poor to save. {describe(found)} {remedy}")
    write_mount(robot, name, camera, found.mount)
    if not setup.simulated:
        return Outcome(found, None)
    pair = true_mount(setup, camera).pose, found.mount.pose
    return Outcome(found, (float(distance_between(*pair)), float(angle_between(*pair))))


def describe(found: Calibration) -> str:
    return (
        f"Over {found.views} views, the corners are missed by {found.reprojection:.2f} px, and the camera's pose has a "
        f"standard error of {1000 * found.position_error:.2f} mm and {np.degrees(found.rotation_error):.3f} degrees."
    )


def _postures(robot: Hardware, planner: MotionPlanner, rng: np.random.Generator) -> Iterator[Array]:
    """Near the present one, within the limits, and with the arm clear of itself."""
    arm, limits, start = robot.arm, robot.guard.limits, robot.guard.target
    low, high = arm.limits.T
    for _ in range(1000):
        change = make_pose(rng.uniform(-_SHIFT, _SHIFT, 3), turn(rng.uniform(-1, 1, 3) * [_TILT, _TILT, _SPIN]))
        pose = limits.pose(start) @ change
        joints, found = settle(arm.offsets, np.eye(len(start)), start, invert(arm.world_from_base) @ pose, start)
        near = found and abs(joints - start).max() < 1 and ((low < joints) & (joints < high)).all()
        if near and not (limits.overhang(pose, 0.03).any() or planner.collides(joints)):
            yield joints


def _stage(setup: RobotFile, camera: Camera, board: Board) -> tuple[Pose, Print]:
    """What an operator would do: the gripper's pose to start from, and the board on the table or on the hand."""
    base, picture = base_pose(setup), board.picture()
    ahead = (base @ [0.33 if setup.arm == "piper" else 0.45, 0, 0, 1])[:2]
    start = make_pose([*ahead, 0.2 if camera.on_wrist else 0.15], base[:3, :3] @ [[0, 1, 0], [1, 0, 0], [0, 0, -1]])
    if camera.on_wrist:
        pose = make_pose([*(start @ true_mount(setup, camera).pose)[:2, 3], 0.003], turn(np.pi / 2 * UP))
    else:  # square to the camera, in front of the hand
        eye = base @ true_mount(setup, camera).pose
        facing = eye @ make_pose((np.linalg.norm((start - eye)[:3, 3]) - 0.15) * UP, np.diag([1, -1, -1]))
        pose = invert(start) @ facing
    height, width = np.divide(picture.shape, board.pixels_per_metre)
    return start, Print(picture, (width, height), Placement(pose, not camera.on_wrist))
