"""A robot file's robot, connected behind the safety layer."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lilo.display import console
from lilo.errors import InputError
from lilo.rigs.devices import Wires, connect_arm, connect_camera, connect_gripper, describe
from lilo.rigs.mounts import ORIGIN, read_mounts
from lilo.rigs.rehearsal import Props, Rehearsal, rehearse
from lilo.rigs.robot_file import Point, RobotFile, read_robot
from robots.cameras.mounted import Feed, Mount, MountedCamera
from robots.clock import WallClock
from robots.hardware import Hardware
from robots.safety import Guard


@dataclass(frozen=True)
class Rig:
    path: Path
    setup: RobotFile
    robot: Hardware
    feeds: Mapping[str, Feed]
    mounts: Mapping[str, Mount]
    rehearsal: Rehearsal | None

    def cameras(self) -> list[MountedCamera]:
        for name in self.feeds.keys() - self.mounts.keys():
            raise InputError(f"The camera {name} is not calibrated. Run `lilo calibrate {name} --robot {self.path}`.")
        return [MountedCamera(name, feed, self.mounts[name], self.robot.guard) for name, feed in self.feeds.items()]


@contextmanager
def open_rig(path: str | Path, warning: str, table: Point = ORIGIN, props: Props | None = None) -> Iterator[Rig]:
    """A real arm first moves once its operator has agreed to `warning`. However the block ends, the arm then holds."""
    setup = read_robot(path)
    mounts = read_mounts(path, setup)
    with ExitStack() as stack:
        rehearsal = rehearse(setup, table, props or Props(), stack) if setup.simulated else None
        wires = rehearsal.wires if rehearsal else Wires(str(setup.address), setup.gripper.port, WallClock())
        driver, design = connect_arm(setup, wires, stack)
        gripper = connect_gripper(setup, wires, stack)
        feeds: Mapping[str, Feed] = (
            rehearsal.cameras
            if rehearsal
            else {name: connect_camera(name, camera, wires.clock, stack) for name, camera in setup.cameras.items()}
        )
        question = f"{warning} Its speed limit is {setup.speed:g} m/s. Stand clear, with its stop button at hand."
        agree: Callable[[], None] = partial(confirm, question) if setup.attended else lambda: None
        times = {name: feed.taken for name, feed in feeds.items()}
        guard = Guard(describe(setup, design, mounts, table), driver, gripper, wires.clock, agree, times)
        stack.callback(guard.hold)
        yield Rig(Path(path), setup, Hardware(guard), feeds, mounts, rehearsal)


def ask(question: str) -> str:
    try:
        return console.input(f"{question} ", markup=False).strip().lower()
    except EOFError:
        raise InputError("A real robot needs an operator to answer. Run this in a terminal.") from None


def confirm(warning: str) -> None:
    if ask(f"{warning}\nType yes to go on:") != "yes":
        raise InputError("That was not confirmed, so the arm has not moved. Answer yes when you are ready.")
