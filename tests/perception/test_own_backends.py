import sys
from types import SimpleNamespace

import numpy as np
import pytest

import lilo
from lilo.episodes.perception_file import PerceptionFile
from lilo.episodes.senses import back_ends, sight
from perception.errors import PerceptionError
from perception.matching import Matcher
from perception.sight import Sight

CHEESE = "cream_cheese_1"


@pytest.fixture
def own(stage, monkeypatch):
    """Perception of the cheese, with one key of its file naming an object that has these methods."""

    def start(key, **methods):
        monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(it=SimpleNamespace(**methods)))
        back_ends.cache_clear()
        things = [thing for thing in stage.things if thing.name == CHEESE]
        sensing = PerceptionFile(version=1, **{key: "mine:it"})
        return sight(sensing, stage.cameras, stage.posture, things, stage.workspace)

    return start


def test_a_pose_estimator_of_ones_own_is_believed_only_where_the_pictures_agree(stage, own):
    pose = stage.simulator.pose(CHEESE).astype(np.float32)
    eyes = own("pose_estimator", register=lambda *_: [pose[None]], track=lambda *_: pose)
    assert eyes.scene().bodies[CHEESE].sure and np.array_equal(eyes.scene().bodies[CHEESE].pose, pose)
    stage.put(CHEESE, pose[:3, 3] + [0.1, 0.05, 0])
    assert not eyes.scene().bodies[CHEESE].sure


def test_a_source_of_ones_own_is_given_what_lilos_is(stage, own):
    assert stage.miss(own("source", start=Sight).scene(), CHEESE) < 0.005


@pytest.mark.parametrize(
    ("key", "method", "answer", "message"),
    [
        ("pose_estimator", "register", None, r"`register` of mine:it must give .*\(n, 4, 4\)"),
        ("pose_estimator", "register", [np.eye(4)], "`register` of mine:it"),
        ("pose_estimator", "register", [np.full((1, 4, 4), np.nan)], "finite poses"),
        ("pose_estimator", "track", np.eye(3), "`track` of mine:it"),
        ("detector", "detect", [lilo.Detection(np.ones((288, 480), bool))], "`look.points_in`"),
        ("detector", "detect", [lilo.Detection(np.array([10**7]))], "`detect` of mine:it"),
        ("source", "start", None, "What mine:it starts needs a method `scene`"),
    ],
)
def test_a_wrong_answer_is_named(stage, own, key, method, answer, message):
    methods = {"register": Matcher().register, "track": Matcher().track, method: lambda *_: answer}
    with pytest.raises((PerceptionError, lilo.InputError), match=message):
        eyes = own(key, **methods)
        eyes.scene()
        stage.simulator.settle()
        eyes.scene()
