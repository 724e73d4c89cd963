import shutil
from pathlib import Path

import pytest

from lilo.episodes.perception_file import read_perception
from lilo.rigs.mounts import read_mounts
from lilo.rigs.robot_file import read_robot
from lilo.tasks.library import find_task
from stella.recipe import load_recipe

SAMPLES = Path(__file__).parent / "version-1"


def read_calibration(path):
    robot = path.with_name("robot.yaml")
    mounts = read_mounts(robot, read_robot(robot))
    return {name: vars(mount) | {"pose": mount.pose.round(5).tolist()} for name, mount in mounts.items()}


READERS = {
    "task.yaml": lambda path: find_task(path)[1],
    "task.bddl": lambda path: find_task(path)[1],
    "robot.yaml": read_robot,
    "robot.calibration.yaml": read_calibration,
    "perception.yaml": read_perception,
    "recipe.yaml": lambda path: load_recipe(str(path)),
}


class Written:
    """A copy of one sample of each file that people write."""

    def __init__(self, folder):
        self.folder = shutil.copytree(SAMPLES / "written", folder)

    def text(self, name):
        return (SAMPLES / "written" / name).read_text()

    def read(self, name, content=None, path=None):
        """As the product does, after saving other `content` or under another `path`."""
        content = self.text(name) if content is None else content
        (self.folder / "robot.yaml").write_text(self.text("robot.yaml"))
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return READERS[name](path or self.folder / name)

    def changed(self, name, old, new):
        assert old in self.text(name)
        return self.read(name, self.text(name).replace(old, new, 1))


@pytest.fixture(scope="session")
def samples():
    return SAMPLES


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    return Written(tmp_path_factory.mktemp("written") / "mes fichiers à moi")


@pytest.fixture(params=READERS, scope="session")
def name(request):
    return request.param
