"""`lilo record`: a person shows one atomic skill, with a leader arm or by guiding the robot's own."""

import select
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Literal

from lilo.display import console
from lilo.errors import InputError
from lilo.learning.takes import Taker
from lilo.learning.teaching import steps_of
from lilo.options import Options
from lilo.rigs.rig import Rig, ask
from lilo.rigs.scene import open_scene
from robots.drivers import PERIOD
from robots.hardware import Hardware
from robots.piper.leader import Leader
from stella.annotation import annotate
from stella.demonstration import Take
from stella.files import refuse_existing
from stella.lessons import write_lessons

MAX_SECONDS = 120
Keys = Callable[[], str | None]  # the line that has just been typed, if any


def record(task: str, step: str, out: Path, actions: Literal["pose", "joint"], size: int, options: Options) -> Take:
    """The take is in the skill's own frame, which perception finds before anything moves."""
    if not (setup := options.setup) or (setup.simulated and not setup.leader):
        raise InputError("Recording needs a real arm to guide, or a Piper with a `leader`. Name one with --robot.")
    if out.suffix != ".safetensors":
        raise InputError("A take is a .safetensors file. End --out with that.")
    refuse_existing(out)
    trial, (skill,) = steps_of(task, [step], options)
    warning = "The arm will follow its leader." if setup.leader else "The gripper will open and close."
    with ExitStack() as stack:
        rig, perception = stack.enter_context(open_scene(trial, warning, real_time=True))
        leader = stack.enter_context(closing(Leader(setup.leader))) if setup.leader else None
        if leader:
            rig.robot.guard.start()
        elif setup.arm != "piper":  # a Piper's fingers are moved by hand
            rig.robot.guard.start_gripper()
        ask(f"Set the scene for `{skill}`, keep your hands out of the cameras' view, and press Enter.")
        taker = Taker(rig, perception, skill, actions, size)
        console.print("Recording. Press Enter at the end." + " For the gripper, type g first." * (setup.arm != "piper"))
        for _ in lead(rig.robot, leader, _typed, taker.note) if leader else guide(rig, _typed, taker.note):
            if taker.seconds > MAX_SECONDS:
                raise InputError(
                    f"That is over {MAX_SECONDS} seconds, so it was not saved. Record one skill at a time."
                )
    write_lessons(out, [annotate(take := taker.take())])
    return take


def lead(robot: Hardware, leader: Leader, keys: Keys, note: Callable[[], None]) -> Iterator[None]:
    """The follower gets the leader's angles as a joint policy's would come: filtered, and within the limits."""
    with robot.watched_by(lambda _: note()):
        while keys() is None:
            if wish := leader.read():
                joints, opening = wish
                robot.step_joints(joints, opening, PERIOD)
            else:
                robot.rest()
            yield


def guide(rig: Rig, keys: Keys, note: Callable[[], None]) -> Iterator[None]:
    """Nothing is sent to the arm."""
    guard, widest = rig.robot.guard, rig.robot.arm.hand.max_opening
    opening, due = None, guard.clock.now()
    while (key := keys()) != "":
        if key == "g" and rig.setup.arm != "piper":
            was_open = guard.state().opening > 0.85 * widest if opening is None else bool(opening)
            opening = 0 if was_open else widest
        if opening is not None:
            guard.grip(opening)
        guard.clock.wait_until(due := max(due + PERIOD, guard.clock.now()))
        note()
        yield


def _typed() -> str | None:
    return sys.stdin.readline().strip().lower() if select.select([sys.stdin], [], [], 0)[0] else None
