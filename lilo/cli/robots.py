"""The commands that set up, check and demonstrate on a robot."""

import math
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from lilo.cli.shared import SeedOption, SkillsOption
from lilo.display import console, say
from lilo.errors import InputError
from lilo.options import Options


def doctor(robot: Annotated[str | None, Option(help="A robot file, whose devices are checked too.")] = None) -> None:
    from lilo.rigs.doctor import check_installation, check_robot
    from lilo.rigs.robot_file import read_robot

    if robot:
        read_robot(robot)
    findings = chain(check_installation(), check_robot(robot) if robot else ())
    if problems := _list((each.well, f"{each.subject}: {each.text}") for each in findings):
        raise InputError(f"Problems: {problems}. Each line above says how to fix its own.")


def conform(robot: Annotated[str, Option(help="libero, a robot file, or module:object.")]) -> None:
    from lilo.rigs import conformance

    with conformance.open_robot(robot) as opened:
        results = conformance.conform(opened)
        failed = _list((not problem, f"{check}: {problem}" if problem else check) for check, problem in results)
    raise typer.Exit(bool(failed))


def calibrate(
    camera: Annotated[str | None, Argument(help="A camera's name in the robot file.")] = None,
    robot: Annotated[str | None, Option(help="The robot file.")] = None,
    board: Annotated[Path | None, Option(help="Only write the board to print, as this PDF.")] = None,
    square: Annotated[float, Option(min=0.005, max=0.2, help="A square's side, in metres.")] = 0.035,
    views: Annotated[int, Option(min=8, max=200, help="Poses to look from.")] = 30,
    seed: SeedOption = 0,
) -> None:
    if not (board or (camera and robot)):
        raise InputError("Name a camera and its --robot file, or write the board with --board board.pdf.")
    from lilo.rigs import calibrating
    from lilo.rigs.mounts import calibration_path
    from robots.calibration.board import Board

    if board:
        calibrating.write_board(board, Board(square))
        console.print(f"Print {board} at full size, and glue it flat. A square should be {1000 * square:g} mm.")
        return
    outcome = calibrating.calibrate(str(robot), str(camera), Board(square), views, seed)
    console.print(calibrating.describe(outcome.calibration))
    if outcome.off_truth:
        metres, radians = outcome.off_truth
        console.print(f"It is {1000 * metres:.2f} mm and {math.degrees(radians):.3f} degrees from the simulated truth.")
    say(f"Saved in {calibration_path(str(robot))}")


def record(
    task: Annotated[str, Argument(help="A task whose scene is on the table.")],
    step: Annotated[str, Argument(help='One of its steps, such as "pick butter_1".')],
    robot: Annotated[str, Option(help="The robot file.")],
    out: Annotated[Path, Option(help="The .safetensors file to write.")],
    actions: Annotated[Literal["pose", "joint"], Option(help="What a policy trained on it will command.")] = "pose",
    size: Annotated[int, Option(min=32, max=640, help="Pixels along a side of each picture.")] = 128,
    perception: Annotated[str, Option(help="What finds the step's object, and masks the others.")] = "rgbd",
    skills: SkillsOption = None,
) -> None:
    options = Options(robot=robot, perception=perception, skills=skills or ())
    from lilo.learning import guiding

    take = guiding.record(task, step, out, actions, size, options)
    say(f"Steps in {out}: {len(take.states)}. `lilo teach --from` and `lilo annotate` read it.")


def _list(lines: Iterable[tuple[bool, str]]) -> int:
    """Print each as it comes, and count those that are not well."""
    failed = 0
    for well, text in lines:
        console.print("ok  " if well else "FAIL", style="green" if well else "red", end="  ")
        say(text)
        failed += not well
    return failed
