"""`lilo see`: what perception makes of a task's scene."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lilo.cli.shared import SeedOption, SkillsOption, TaskArgument
from lilo.display import console, say, table
from lilo.errors import InputError
from lilo.options import LIBERO, RGBD, Options

if TYPE_CHECKING:
    from lilo.records import Trial
    from perception.scene import Scene

_FORMATS = (".png", ".jpg", ".jpeg")


def see(
    task: TaskArgument,
    perception: Annotated[str, Option(help="rgbd, or a perception file.")] = RGBD,
    robot: Annotated[str, Option(help="libero, or a robot file. The arm does not move.")] = LIBERO,
    skills: SkillsOption = None,
    seed: SeedOption = 0,
    out: Annotated[Path, Option(help="The picture to write.")] = Path("sight.png"),
) -> None:
    options = Options(robot=robot, perception=perception, skills=skills or (), seed=seed)
    if options.sensing.source != RGBD:
        raise InputError(f"`lilo see` shows lilo's own camera perception. Use --perception {RGBD}, or a file of it.")
    if out.suffix.lower() not in _FORMATS:
        raise InputError(f"{out} is not the name of a picture. End it in {' or '.join(_FORMATS)}.")
    from lilo.records import Trial
    from lilo.tasks.library import find_task

    trial = Trial.first(*find_task(task, options.kinds), options)
    from lilo.episodes.overlay import overlay

    with _opened(trial) as sight:
        _list(sight.scene())
        picture = overlay(sight)
    out.parent.mkdir(parents=True, exist_ok=True)
    picture.save(out)
    say(f"Saved in {out}")


@contextmanager
def _opened(trial: "Trial") -> Iterator[Any]:
    from lilo.episodes.senses import perceive
    from lilo.episodes.world import start, world_for
    from lilo.rigs.scene import open_scene

    if trial.options.setup:
        with open_scene(trial, "The arm stays where it is.") as (_, sight):
            yield sight
    else:
        start(trial, world_for(trial.task)[0]).settle()
        yield perceive(trial)


def _list(scene: "Scene") -> None:
    from perception.poses import upright

    bodies = table("object", "confidence", "x, y, z (m)", "yaw (deg)", "within (mm)")
    for name, body in scene.bodies.items():
        (cos, sin), place = upright(body.pose)[:2, 0], " ".join(f"{each:6.3f}" for each in body.pose[:3, 3])
        estimate = place, f"{math.degrees(math.atan2(sin, cos)):.0f}", f"{1000 * body.error:.1f}"
        bodies.add_row(name, f"{body.confidence:.2f}", *(estimate if body.sure else ["not found"]))
    joints = table("joint", "position", "within", "state")
    for name, joint in scene.joints.items():
        unit, position, error = "m" if joint.slides else "rad", joint.position, joint.error
        states = [
            state for state, (low, high) in joint.states.items() if low < position - error and position + error < high
        ]
        joints.add_row(name, f"{position:.3f} {unit}", f"{error:.3f} {unit}", *states)
    console.print(bodies, *[joints] * bool(scene.joints))
