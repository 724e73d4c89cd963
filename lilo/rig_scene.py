"""A robot file's robot in a task's scene, with its perception."""

from collections.abc import Iterator
from contextlib import contextmanager

from lilo.perception_file import ORACLE
from lilo.records import Trial
from lilo.rehearsal import Props
from lilo.rig import Rig, open_rig
from lilo.senses import known, sight
from lilo.world import knowledge, start, world_for
from perception.scene import Perception
from robots.proprioception import Proprioception
from robots.virtual.truth import Truth


@contextmanager
def open_scene(trial: Trial, warning: str, real_time: bool = False) -> Iterator[tuple[Rig, Perception]]:
    """A real robot takes only the objects' shapes from the simulator. A simulated one takes the layout too."""
    options, (simulator, oracle) = trial.options, world_for(trial.task)
    start(trial, simulator).settle()
    x, y = simulator.env.workspace_offset[:2]
    table, props = (x, y, knowledge(simulator)[0].table_height), Props(simulator, seed=trial.seed, real_time=real_time)
    with open_rig(options.robot, warning, table, props) as rig:
        cameras = rig.cameras()
        if rig.rehearsal and options.sensing.source == ORACLE:
            wrist = next(camera.name for camera in cameras if camera.on_wrist)
            yield rig, Truth(rig.rehearsal.world, rig.rehearsal.painter, wrist, oracle)
        else:
            posture = Proprioception(rig.robot, rig.robot.now)
            yield rig, sight(options.sensing, cameras, posture, *known(options.sensing, trial.task, simulator))
