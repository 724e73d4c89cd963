"""pymodbus's serial client, against the virtual Robotiq on a pseudo-terminal."""

from contextlib import closing

import numpy as np
import pytest

from robots.clock import wait
from robots.franka.model import ROBOTIQ, franka
from robots.franka.robotiq import STROKE, Robotiq
from robots.franka.virtual_robotiq import VirtualRobotiq
from robots.interface import RobotFault, SetupError
from robots.virtual.clock import WorldClock
from robots.virtual.world import World


@pytest.fixture
def line():
    world = World(franka("fr3").arm(ROBOTIQ, np.eye(4)), {})
    with closing(VirtualRobotiq(world)) as device:
        yield device, WorldClock(world, [device])


def connect(line, stroke=STROKE, timeout=10):
    return closing(Robotiq(line[0].port, line[1], 1, stroke, timeout))


def writes(device):
    return [frame.hex(" ") for frame in device.heard if frame[1] == 16]


def test_the_frames_are_those_of_robotiqs_manual(line):
    with connect(line, stroke=(0, 255)) as gripper:
        gripper.read()
        assert not writes(line[0])
        gripper.start()
        for opening in (0, 0, 0.085):
            gripper.move(np.array([opening]))
    assert writes(line[0]) == [
        "09 10 03 e8 00 03 06 00 00 00 00 00 00 73 30",
        "09 10 03 e8 00 03 06 01 00 00 00 00 00 72 e1",
        "09 10 03 e8 00 03 06 09 00 00 ff ff ff 42 29",
        "09 10 03 e8 00 03 06 09 00 00 00 ff ff 72 19",
    ]


def test_it_reaches_a_width_and_keeps_it_through_a_new_connection(line):
    with connect(line) as gripper:
        gripper.start()
        gripper.move(np.array([0.04]))
    line[0].heard.clear()
    line[0].fault = 9  # for the pause in the traffic
    wait(line[1], 1)
    with connect(line) as gripper:
        gripper.start()
        assert (gripper.read().values[0], gripper.read().fault) == (pytest.approx(0.04, abs=5e-4), None)
    assert not writes(line[0])


def test_a_fault_is_reported_and_the_next_start_clears_it(line):
    with connect(line) as gripper:
        gripper.start()
        line[0].fault = 0x0E
        assert "fault 0x0e" in gripper.read().fault
        gripper.start()
        assert gripper.read().fault is None


def test_a_silent_line_and_a_wrong_port_are_named(line, tmp_path):
    line[0].unplugged = True
    with connect(line, timeout=0.05) as gripper, pytest.raises(RobotFault, match="does not answer"):
        gripper.read()
    with pytest.raises(SetupError, match="Cannot open"):
        Robotiq(str(tmp_path / "ttyUSB0"), line[1], 1, STROKE)
