"""A robot file that names a user's arm."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import lilo
from lilo.rigs import doctor
from lilo.rigs.devices import own_arm
from lilo.rigs.rig import open_rig


@pytest.fixture
def mine(examples, monkeypatch):
    monkeypatch.syspath_prepend(examples)
    own_arm.cache_clear()
    return own_arm("own_arm:MyArm")


def test_its_design_does_a_task_in_rehearsal(mine, examples):
    episode = lilo.run(examples / "two-boxes.yaml", robot=examples / "robots" / "virtual-own-arm.yaml", seed=1)
    assert episode.strict_success and max(episode.approach_errors) < 0.002


def test_its_driver_gets_only_what_the_safety_layer_lets_through(mine, robot_file, monkeypatch):
    calls, path = [], robot_file("piper", arm="own_arm:MyArm", address="here", cameras={})
    motors = sys.modules["own_arm"].Motors
    monkeypatch.setattr(motors, "start", lambda _: calls.append("start"))
    monkeypatch.setattr(motors, "stop", lambda *_: calls.append("stop"))
    monkeypatch.setattr("builtins.input", lambda: calls.append("asked") or "yes")
    assert [finding.well for finding in doctor.check_robot(str(path))] == [True, True] and not calls
    with open_rig(path, "") as rig:
        home, sixth = rig.robot.joints(), np.eye(6)[5]
        rig.robot.guard.command(home + 0.3 * sixth)
        assert rig.robot.joints() - home == pytest.approx(0.5 / 30 * sixth, abs=1e-4)
        with pytest.raises(lilo.RobotFault, match="jump"):
            rig.robot.guard.command(home + sixth)
    assert calls == ["asked", "start", "start", "stop"]


@pytest.mark.parametrize(
    ("change", "message"), [({"home": [0]}, "has 6 joints"), ({"joints": np.tile([-90, 90], (6, 1))}, "in radians")]
)
def test_a_mistake_in_its_design_is_named(mine, monkeypatch, change, message):
    monkeypatch.setattr(mine, "design", replace(mine.design, **change))
    monkeypatch.setitem(sys.modules, "changed", SimpleNamespace(arm=mine))
    with pytest.raises(lilo.InputError, match=message):
        own_arm("changed:arm")


def test_it_is_told_what_it_lacks_and_that_it_needs_a_robot_file():
    with pytest.raises(lilo.InputError, match="has no `design`"):
        own_arm("argparse:Namespace")
    with pytest.raises(lilo.InputError, match="needs a robot file, with `arm: mine:Arm`"):
        lilo.run("two-mugs", robot="mine:Arm")
