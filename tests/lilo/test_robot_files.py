"""Robot files, and the commands that check a robot."""

import codecs
import socket

import numpy as np
import pytest

import lilo
from lilo.errors import InputError
from lilo.rigs import doctor
from lilo.rigs.conformance import conform, open_robot
from lilo.rigs.robot_file import read_robot
from robots.franka.virtual import FrankySim
from robots.interface import SetupError
from robots.piper.virtual import VirtualPiper

USB = {"kind": "usb", "device": "/dev/v4l/by-id/none"}


@pytest.mark.parametrize("example", ["piper", "franka"])
def test_a_real_robots_example_has_no_address_and_is_slow(examples, robot_file, example):
    with pytest.raises(InputError, match="There is no default robot"):
        read_robot(examples / "robots" / f"{example}.yaml")
    setup = read_robot(robot_file(example, address="unused"))
    assert (setup.speed, setup.attended) == (0.1, True)


def test_a_file_saved_on_windows_is_the_same_robot(robot_file):
    setup = read_robot(path := robot_file())
    path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_robot(path) == setup


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "only version 1"),
        ({"arm": "ur5"}, "arm: Unknown arm 'ur5'. Nearest valid names: fr3, piper"),
        ({"sped": 0.1}, "Unknown key 'sped'. Nearest valid names: speed"),
        ({"speed": 100}, "speed: Input should be less than or equal to 0.4"),
        ({"speed": float("nan")}, "speed: Input should be a finite number"),
        ({"base": {"x": 0, "y": 0, "height": 200}}, "base.height"),
        ({"workspace": {"z": [0.5, 0]}}, r"workspace.z: \[0.5, 0.0\] is not a range"),
        ({"gripper": {"kind": "robotiq"}}, "A Robotiq goes on a Franka"),
        ({"arm": "panda"}, "franky-sim has only the FR3"),
        ({"cameras": {"front": USB}}, "only virtual cameras"),
        ({"cameras": {"front": {"kind": "realsense", "device": 123}}}, "cameras.front.device: Put it in quotes"),
        ({"cameras": {"front": {"kind": "zed", "device": "123"}}}, "as `python` the one that has its SDK"),
        ({"cameras": {"front": {"kind": "virtual"}}}, "`position`"),
    ],
)
def test_a_mistake_is_named_with_its_place(robot_file, change, message):
    with pytest.raises(InputError, match=f"robot.yaml: .*{message}"):
        read_robot(robot_file(**change))


@pytest.mark.parametrize(
    ("example", "options", "message"),
    [
        ("piper", {}, "A real robot has no oracle"),
        ("piper", {"disturb": "drop"}, "only --disturb is drop, on a simulated robot"),
        ("virtual-piper", {"ablate": "reaching"}, "need --robot libero"),
        ("virtual-piper", {"workers": 2}, "one episode at a time"),
    ],
)
def test_what_a_robot_cannot_do_is_refused_before_connecting(robot_file, example, options, message):
    path = robot_file(example, **{"address": "no-such-can"} if example == "piper" else {})
    with pytest.raises(InputError, match=message):
        lilo.evaluate("two-mugs", robot=path, **options)


@pytest.mark.skipif(len(socket.if_nameindex()) == 1, reason="this machine has only loopback")
def test_franky_sim_is_not_started_where_the_network_could_reach_it(monkeypatch):
    monkeypatch.setattr("subprocess.Popen", None)
    with pytest.raises(SetupError, match="unshare --map-root-user --net"):
        FrankySim(np.zeros(7))


def failures(robot):
    return {check: problem for check, problem in conform(robot) if problem}


def test_libero_conforms(kitchen):
    assert failures(kitchen[0]) == {}


def test_the_virtual_piper_conforms(robot_file):
    with open_robot(str(robot_file())) as robot:
        assert failures(robot) == {}


@pytest.mark.parametrize(
    ("wiring", "check"),
    [([1, -1, 1, 1, 1, 1, 1], "along the world's axes"), ([1, 1, 1, 1, 1, 1, -1], "The gripper closes and opens")],
)
def test_a_robot_that_is_wired_wrongly_does_not_conform(kitchen, wiring, check):
    class Miswired:
        arm, joints, gripper = kitchen[0].arm, kitchen[0].joints, kitchen[0].gripper

        def step(self, action):
            kitchen[0].step(action * wiring)

    assert any(check in each for each in failures(Miswired()))


def test_a_robot_of_ones_own_is_told_what_it_lacks():
    with pytest.raises(InputError, match="has no `arm`"), open_robot("argparse:Namespace"):
        pass


def test_the_doctor_finds_the_installation_well_and_names_missing_meshes(monkeypatch, tmp_path):
    monkeypatch.setenv("LILO_ASSETS", str(tmp_path))
    (problem,) = (finding for finding in doctor.check_installation() if not finding.well)
    assert (problem.subject, "Set LILO_ASSETS" in problem.text) == ("meshes", True)


def test_the_doctor_reads_each_device_and_sends_only_a_question(robot_file, monkeypatch):
    heard, obey = [], VirtualPiper._obey
    monkeypatch.setattr(VirtualPiper, "_obey", lambda *frame: (heard.append(frame[1]), obey(*frame)))
    findings = list(doctor.check_robot(str(robot_file())))
    assert [each.subject for each in findings if each.well] == [
        "arm",
        "gripper",
        *(f"camera {name}" for name in ("left", "right", "wrist")),
    ]
    assert heard == [0x4AF]


def test_the_doctor_goes_on_past_a_missing_device_and_says_how_to_fix_each(robot_file):
    arm, gripper, camera = doctor.check_robot(str(robot_file("piper", address="no-such-can", cameras={"front": USB})))
    assert not (arm.well or gripper.well or camera.well)
    assert "ip link set no-such-can up" in arm.text
    assert "/dev/v4l/by-id" in camera.text
