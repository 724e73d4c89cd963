import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from perception.clusters import Clusters
from perception.errors import PerceptionError
from perception.foundationpose import FoundationPose
from perception.looks import Look

BOWL = "akita_black_bowl_1"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Path(shutil.copy(Path(__file__).with_name("estimater.py"), tmp_path_factory.mktemp("FoundationPose"))).parent


@pytest.fixture(scope="module")
def estimator(folder):
    return FoundationPose(folder, Path(sys.executable), timeout=120)


@pytest.fixture
def checkout(folder):
    """The stand-in notes its calls here, and misbehaves if it finds a file that tells it to."""
    for name in ("calls", "blind", "crash"):
        (folder / name).unlink(missing_ok=True)
    return folder


def test_it_registers_and_then_tracks(stage, estimator, checkout):
    stage.change(BOWL, start=stage.simulator.pose(BOWL)[:3, 3] + [0.05, 0.05, 0.1])
    sight = stage.sight(only=[BOWL], estimator=estimator)
    assert (scene := sight.scene()).bodies[BOWL].sure and stage.miss(scene, BOWL) < 0.008
    assert "register" in (checkout / "calls").read_text()
    (checkout / "calls").unlink()
    stage.put(BOWL, stage.simulator.pose(BOWL)[:3, 3] + [0.012, 0, 0])
    assert stage.miss(sight.scene(), BOWL) < 0.008
    assert (checkout / "calls").read_text().split() == ["track"]


def test_its_silent_identity_pose_is_no_pose(stage, estimator, checkout):
    (checkout / "blind").touch()
    look = Look({camera.name: camera.capture() for camera in stage.cameras}, stage.posture(), stage.workspace, 0.002)
    _, *registered = estimator.register(look, stage.model(BOWL), Clusters().detect(look), np.eye(4))
    assert registered and not any(map(len, registered))


def test_a_crash_is_named_and_the_next_episode_starts_it_again(stage, estimator, checkout):
    (checkout / "crash").touch()
    with pytest.raises(PerceptionError, match="stopped: MemoryError: CUDA out of memory"):
        stage.sight(only=[BOWL], estimator=estimator).scene()
    (checkout / "crash").unlink()
    assert stage.sight(only=[BOWL], estimator=estimator).scene().bodies[BOWL].sure


def test_a_checkout_that_is_wrong_does_not_import_or_hangs_is_refused(tmp_path):
    python = Path(sys.executable)
    with pytest.raises(PerceptionError, match=r"has no estimater\.py"):
        FoundationPose(tmp_path, python, 60)
    (tmp_path / "estimater.py").write_text("import nvdiffrast")
    with pytest.raises(PerceptionError, match="No module named 'nvdiffrast'"):
        FoundationPose(tmp_path, python, 60)
    (tmp_path / "estimater.py").write_text("import time; time.sleep(60)")
    with pytest.raises(PerceptionError, match=r"no answer in 0\.5 s"):
        FoundationPose(tmp_path, python, 0.5)
