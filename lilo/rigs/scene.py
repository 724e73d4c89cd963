"""A robot file's robot in a task's scene, with its perception."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from lilo.episodes.senses import back_ends, known, sight
from lilo.episodes.world import knowledge, start, world_for
from lilo.options import ORACLE, RGBD
from lilo.records import Trial
from lilo.rigs.rehearsal import Props
from lilo.rigs.rig import Rig, open_rig
from perception.backends import Detection, Detector
from perception.looks import Look
from perception.scene import Perception
from perception.sight import Sight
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
        cameras, sensing = rig.cameras(), options.sensing
        if rig.rehearsal and sensing.source == ORACLE:
            wrist = next(camera.name for camera in cameras if camera.on_wrist)
            yield rig, Truth(rig.rehearsal.world, rig.rehearsal.painter, wrist, oracle)
        else:
            posture = Proprioception(rig.robot, rig.robot.now)
            given = cameras, posture, *known(sensing, trial.task, simulator)
            if sensing.source == RGBD:
                detector, estimator = back_ends(sensing)
                yield rig, Sight(*given, _OnFullLooks(detector), estimator, sensing.depth_noise)
            else:
                yield rig, sight(sensing, *given)


@dataclass(frozen=True)
class _OnFullLooks:
    """Implements `Detector`. A search takes several ticks, so none is made on the wrist's glimpses as a policy acts."""

    detector: Detector

    def detect(self, look: Look, kinds: Collection[str]) -> Sequence[Detection]:
        return self.detector.detect(look, kinds) if len(look.frames) > 1 else []
