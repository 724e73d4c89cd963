from dataclasses import dataclass, replace

import numpy as np
import pytest

from lilo.episodes.perception_file import read_perception
from lilo.episodes.senses import known
from lilo.episodes.world import rig
from perception.sight import Sight
from robots.proprioception import Proprioception


@dataclass
class Altered:
    """A camera whose frames pass through a function."""

    camera: object
    alter: object

    def __getattr__(self, name):
        return getattr(self.camera, name)

    def capture(self):
        return self.alter(self.camera.capture())


class Stage:
    """The kitchen, with its cameras."""

    def __init__(self, simulator, truth, task):
        self.simulator, self.truth, self.task = simulator, truth, task
        self.things, self.workspace = known(read_perception("rgbd"), task, simulator)
        self.cameras, self.posture = rig(simulator).cameras(seed=1), Proprioception(simulator, simulator.now)

    def sight(self, only=None, alter=None, **parts):
        """Of `only` some objects, and with the frames of the cameras in `alter` changed."""
        things = [thing for thing in self.things if only is None or thing.name in only]
        cameras = [Altered(each, alter[each.name]) if each.name in (alter or {}) else each for each in self.cameras]
        return Sight(cameras, self.posture, things, self.workspace, **parts)

    def change(self, name, **fields):
        self.things = [replace(thing, **fields) if thing.name == name else thing for thing in self.things]

    def model(self, name):
        return next(thing.model for thing in self.things if thing.name == name)

    def put(self, name, position, rotation=None):
        pose = self.simulator.pose(name)
        pose[:3, 3], pose[:3, :3] = position, pose[:3, :3] if rotation is None else rotation @ pose[:3, :3]
        self.simulator.put(name, pose)
        self.simulator.settle()

    def miss(self, scene, name):
        """Metres between the middles of the estimated and the true shape."""
        middles = (np.mean(each.bodies[name].bounds, axis=0) for each in (scene, self.truth.scene()))
        return np.linalg.norm(np.subtract(*middles))


@pytest.fixture
def stage(kitchen, kitchen_task):
    return Stage(*kitchen, kitchen_task)
