"""A robot file's robot in a task's scene, with its perception."""

from collections.abc import Iterator
from contextlib import contextmanager

from lilo.records import Trial
from lilo.rehearsal import Props
from lilo.rig import Rig, open_rig
from lilo.world import start, world_for
from perception.boxes import corners
from perception.scene import Perception
from robots.virtual.truth import Truth


@contextmanager
def open_scene(trial: Trial, warning: str, real_time: bool = False) -> Iterator[tuple[Rig, Perception]]:
    """A real robot takes only the objects' shapes from the simulator. A simulated one takes the layout too."""
    simulator, oracle = world_for(trial.task)
    start(trial, simulator).settle()
    table = float(corners(oracle.scene().furniture)[:, 2].max(initial=0))
    with open_rig(trial.options.robot, warning, table, Props(simulator, seed=trial.seed, real_time=real_time)) as rig:
        wrist = next(camera.name for camera in rig.cameras() if camera.on_wrist)
        assert rig.rehearsal
        yield rig, Truth(rig.rehearsal.world, rig.rehearsal.painter, wrist, oracle)
