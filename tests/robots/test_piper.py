"""The unmodified piper_sdk, against the virtual Piper on python-can's virtual bus."""

import struct

import can
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from piper_sdk import C_PiperForwardKinematics
from scipy.spatial.transform import Rotation

from lilo.rigs.rehearsal import CHANNEL, Props
from lilo.rigs.rig import open_rig
from perception.poses import distance_between
from robots.clock import wait
from robots.interface import RobotFault, SetupError
from robots.kinematics import link_poses
from robots.piper.driver import listen, sdk_for
from robots.piper.model import GRIPPER, piper
from skills.planning import MotionPlanner


@pytest.fixture
def rig(robot_file):
    with open_rig(robot_file(), "") as rig:
        yield rig


@pytest.mark.parametrize(("firmware", "offset"), [("S-V1.6-2", 0), ("S-V1.6-3", 1), ("S-V1.10-0", 1)])
@given(shares=st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_the_model_agrees_with_the_sdk_for_each_firmware(firmware, offset, shares):
    design = piper(firmware)
    joints = design.joints[:, 0] + np.ptp(design.joints, axis=1) * shares
    flange = link_poses(design.arm(GRIPPER, np.eye(4)).offsets, joints)[-2]
    theirs = np.array(C_PiperForwardKinematics(offset).CalFK(joints.tolist())[-1])
    assert flange[:3, 3] == pytest.approx(theirs[:3] / 1000, abs=1e-6)
    assert flange[:3, :3] == pytest.approx(Rotation.from_euler("xyz", theirs[3:], degrees=True).as_matrix(), abs=0.02)


@pytest.mark.parametrize(("firmware", "flange"), [("S-V1.5-8", [54.95, 203.39]), ("S-V1.8-2", [56.13, 213.27])])
def test_the_arm_is_asked_which_model_is_its_own(robot_file, firmware, flange):
    with open_rig(robot_file(), "", props=Props(firmware=firmware)) as rig:
        assert 1000 * link_poses(rig.robot.arm.offsets, np.zeros(6))[-2, [0, 2], 3] == pytest.approx(flange, abs=0.01)


def test_mplib_accepts_the_folded_arm_and_sees_the_hand_meet_the_stand(rig):
    planner = MotionPlanner(rig.robot.arm)
    assert not planner.collides(np.zeros(6))
    assert planner.collides(np.array([0, 2.4, -0.6, 0, 1.0, 0]))


def test_commands_go_out_in_the_wires_units_at_30_hz(rig):
    rig.robot.follow(np.array([[0.1, 0.2, -0.3, 0.4, -0.5, 0.6]]))
    heard, started = rig.rehearsal.arm.heard, rig.robot.now()
    wait(rig.robot.guard.clock, 0.01)
    heard.clear()
    for _ in range(30):
        rig.robot.guard.command(rig.robot.guard.target, 0.0123)
    assert rig.robot.now() - started == pytest.approx(1)
    frames = {frame.arbitration_id: bytes(frame.data) for frame in heard}
    assert sorted(frames) == [0x151, 0x155, 0x156, 0x157, 0x159]
    assert struct.unpack(">6i", frames[0x155] + frames[0x156] + frames[0x157]) == (
        5730,
        11459,
        -17189,
        22918,
        -28648,
        34377,
    )
    assert struct.unpack(">iHBB", frames[0x159]) == (12300, 1500, 1, 0)
    assert rig.robot.gripper().opening == pytest.approx(0.0123, abs=2e-4)


def test_an_arm_that_sags_still_ends_its_path_within_2_mm(rig, monkeypatch):
    robot, aim = rig.robot, rig.rehearsal.world.aim
    monkeypatch.setattr(rig.rehearsal.world, "aim", lambda joints: aim(joints + np.array([0, 0.02, 0.02, 0, 0, 0])))
    robot.rest()
    assert robot.joints()[2] > 0  # out of its range, which must not stop a path that starts there
    robot.follow(np.array([robot.joints(), robot.arm.home]))
    assert distance_between(robot.guard.limits.pose(robot.guard.target), robot.goal) > 0.008
    assert distance_between(robot.gripper().pose, robot.goal) < 0.002
    assert distance_between(robot.heading().pose, robot.goal) < 0.002


def test_a_target_that_another_program_left_is_not_run_on_starting(rig):
    sdk_for(CHANNEL).MotionCtrl_2(1, 1, 100, 0)
    sdk_for(CHANNEL).JointCtrl(90_000, 60_000, -60_000, 999_000, 0, 0)
    wait(rig.robot.guard.clock, 0.1)
    rig.robot.guard.start()
    assert abs(rig.robot.joints()[[0, 1, 3]]).max() < 0.03
    rig.robot.rest()


@pytest.mark.parametrize("code", [1, 2])
def test_the_emergency_stop_and_the_reset_drop_the_arm_and_are_reported(rig, code):
    rig.robot.follow(rig.robot.arm.home[None])
    height = rig.rehearsal.world.gripper_pose()[2, 3]
    sdk_for(CHANNEL).EmergencyStop(code)
    wait(rig.robot.guard.clock, 1)
    assert rig.rehearsal.world.gripper_pose()[2, 3] < height - 0.1
    with pytest.raises(RobotFault, match="Support the arm"):
        rig.robot.rest()


def test_an_arm_in_teaching_mode_is_read_and_not_moved(rig):
    with can.Bus(CHANNEL, interface="virtual") as button:
        button.send(can.Message(arbitration_id=0x151, data=[2, 0, 0, 0, 0, 0, 0, 0]))
    wait(rig.robot.guard.clock, 0.1)
    assert rig.robot.joints().shape == (6,)
    with pytest.raises(RobotFault, match="teaching mode"):
        rig.robot.rest()
    wait(rig.robot.guard.clock, 0.1)
    assert not [frame for frame in rig.rehearsal.arm.heard if frame.arbitration_id in (0x471, 0x155)]


def test_an_interface_that_is_not_there_is_named_with_its_remedy():
    with pytest.raises(SetupError, match=r"does not exist.*ip link set no-such-can up type can bitrate 1000000"):
        listen("no-such-can", "socketcan")
