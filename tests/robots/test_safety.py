"""What reaches the Piper's bus, whatever is asked of the robot."""

import struct
from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lilo.errors import InputError
from lilo.rigs.devices import describe
from lilo.rigs.mounts import ORIGIN, read_mounts
from lilo.rigs.rehearsal import Props
from lilo.rigs.rig import open_rig
from lilo.rigs.robot_file import read_robot
from perception.boxes import corners, moved
from robots.clock import wait
from robots.interface import RobotFault
from robots.piper.model import piper
from robots.timing import trajectory

RANGES = np.degrees([[-2.6179, 0, -2.967, -1.745, -1.22, -2.09439], [2.6179, 3.14, 0, 1.745, 1.22, 2.09439]])
BOX = {"x": [-0.3, 0.0], "y": [-0.15, 0.15], "z": [0.28, 0.6]}  # a few centimetres around the hand at home
NEAR_LIMIT = np.array([0, 1.2, -0.8, 0, 1.19, 0.3])
WILD = st.one_of(st.floats(-1, 1), st.floats(-3, 3), st.sampled_from([-1e300, 1e300, -1, 1]))
BROKEN = st.sampled_from([0, 0, 0, np.nan, np.inf])
quickly = settings(
    max_examples=15, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def sent(rig):
    """The joint targets on the bus, in radians, and the gripper's."""
    wait(rig.robot.guard.clock, 0.01)
    heard = rig.rehearsal.arm.heard
    joints = b"".join(bytes(frame.data) for frame in heard if 0x155 <= frame.arbitration_id <= 0x157)
    widths = [struct.unpack(">i", frame.data[:4])[0] for frame in heard if frame.arbitration_id == 0x159]
    return np.radians(np.frombuffer(joints, ">i4").reshape(-1, 6) / 1000), np.array(widths) / 1e6


def start_at(rig, joints):
    """Set the arm up as a person would, before the motors are on."""
    rig.rehearsal.world.reset(joints, 0)
    rig.rehearsal.arm._power(True)
    rig.rehearsal.arm._setpoint = np.array(joints)
    wait(rig.robot.guard.clock, 0.1)
    rig.robot.rest()
    sent(rig)
    rig.rehearsal.arm.heard.clear()


def hemmed_in(robot_file):
    """With every face of its workspace 12 mm from the hand."""
    setup = read_robot(path := robot_file())
    limits = describe(setup, piper(Props.firmware), read_mounts(path, setup), ORIGIN)
    hand = corners(moved(limits.arm.hand.shape(0.07), limits.pose(NEAR_LIMIT)))
    spans = np.transpose([hand.min(axis=0) - 0.012, hand.max(axis=0) + 0.012]).tolist()
    return robot_file(speed=0.1, workspace=dict(zip("xyz", spans, strict=True)))


def assert_within_limits(rig, halted, speed=0.1):
    joints, widths = sent(rig)
    assert ((RANGES[0] <= np.degrees(joints)) & (np.degrees(joints) <= RANGES[1])).all()
    assert ((widths >= 0) & (widths <= 0.07)).all()
    joints = joints[: len(joints) - halted]  # the last goes back to where the arm is
    poses = np.array([rig.robot.guard.limits.pose(each) for each in joints]).reshape(-1, 4, 4)
    assert abs(np.diff(joints, axis=0)).max(initial=0) <= 5 * speed / 30 + 2e-5
    assert np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1).max(initial=0) <= speed / 30 + 2e-5
    low, high = np.transpose([rig.setup.workspace.x, rig.setup.workspace.y, rig.setup.workspace.z])
    for pose in poses:
        hand = corners(moved(rig.robot.arm.hand.shape(0.07), pose))
        assert ((low - 2e-5 <= hand) & (hand <= high + 2e-5)).all()


@quickly
@given(actions=arrays(float, (4, 7), elements=WILD), broken=BROKEN)
def test_no_pose_action_puts_an_out_of_limit_command_on_the_wire(robot_file, actions, broken):
    actions[-1, 2] += broken
    with open_rig(hemmed_in(robot_file), "") as rig:
        start_at(rig, NEAR_LIMIT)
        with pytest.raises(RobotFault) if broken else nullcontext():
            for action in np.repeat(actions, 5, axis=0):
                rig.robot.step(action)
        assert_within_limits(rig, bool(broken))


@quickly
@given(steps=arrays(float, (4, 7), elements=WILD), broken=BROKEN, scale=st.sampled_from([0.1, 0.4]), raw=st.booleans())
def test_no_joint_action_puts_an_out_of_limit_command_on_the_wire(robot_file, steps, broken, scale, raw):
    steps[-1, -1] += broken
    with open_rig(hemmed_in(robot_file), "") as rig:
        start_at(rig, NEAR_LIMIT)
        robot, halted = rig.robot, False
        try:
            for step in np.repeat(steps, 6 if raw else 2, axis=0):
                target = robot.guard.target + scale * step[:6]
                robot.guard.command(target, step[6]) if raw else robot.step_joints(target, step[6], 1 / 30)
        except RobotFault:
            halted = True
        assert halted or not broken
        assert_within_limits(rig, halted)


@pytest.fixture
def rig(robot_file):
    with open_rig(robot_file(speed=0.1, workspace=BOX), "") as rig:
        start_at(rig, rig.robot.arm.home)
        yield rig


def test_a_gripper_that_is_driven_at_a_face_of_the_workspace_slides_along_it(rig):
    for _ in range(12):
        rig.robot.step(np.array([0, 0.4, -1, 0, 0, 0, 1]))
    hand = corners(moved(rig.robot.arm.hand.shape(0.07), rig.robot.heading().pose))
    assert hand[:, 2].min() == pytest.approx(0.281, abs=0.001)
    assert rig.robot.heading().pose[1, 3] > 0.05
    assert_within_limits(rig, False)


def test_a_path_that_leaves_the_workspace_stops_at_its_face(rig):
    rig.robot.follow(rig.robot.arm.home + np.array([[1.5, 0, 0, 0, 0, 0]]))
    assert 0.1 < rig.robot.joints()[0] < 0.5
    assert_within_limits(rig, False)


@pytest.mark.parametrize(
    ("height", "start", "end", "part"),
    [
        (0.2, [0, 2.0, -1.0, 0, 1.0, 0], [0, 2.4, -0.6, 0, 1.0, 0], 6),
        (0, [0, 2.6, -2.5, 0, -1, 0], [0, 3.1, -2.5, 0, -1, 0], 7),
    ],
)
def test_by_default_the_hand_stops_at_the_stand_and_the_links_at_the_table(robot_file, height, start, end, part):
    with open_rig(robot_file(base={"x": 0, "y": 0, "height": height}), "") as rig:
        limits = rig.robot.guard.limits
        start_at(rig, start)
        rig.robot.follow(np.array([end]))
        assert not any(limits.trespass(joints).max() > 2e-5 for joints in sent(rig)[0])
        beyond = rig.robot.guard.target + 0.1 * np.subtract(end, start)
        assert np.flatnonzero(limits.trespass(beyond)).tolist() == [part]
        assert not rig.rehearsal.world.touched.any()


def test_a_short_silence_is_waited_out_with_nothing_sent(rig, monkeypatch):
    clock, arm, times = rig.robot.guard.clock, rig.rehearsal.arm, []
    report, back = arm.report, clock.now() + 0.5
    monkeypatch.setattr(arm, "report", lambda now: report(now) if now > back else None)
    wait(clock, 0.3)
    with rig.robot.watched_by(lambda _: times.append(clock.now())):
        rig.robot.rest()
    assert min(times) > back


def test_a_jump_of_over_25_degrees_halts_the_arm_for_good(rig):
    home = rig.robot.arm.home
    rig.robot.step_joints(home + np.radians([0, 0, 0, 0, 0, 24]), 0, 1 / 30)
    with pytest.raises(RobotFault, match=r"Joint 6 was asked to jump 26 degrees"):
        rig.robot.step_joints(rig.robot.guard.target + np.radians([0, 0, 0, 0, 0, 26]), 0, 1 / 30)
    count = len(sent(rig)[0])
    with pytest.raises(RobotFault, match="jump"):
        rig.robot.rest()
    assert len(sent(rig)[0]) == count


def test_the_one_euro_filter_takes_the_jitter_out_of_joint_targets(rig):
    for step in range(30):
        rig.robot.step_joints(rig.robot.arm.home + 0.003 * (-1) ** step, 0, 1 / 30)
    assert np.ptp(sent(rig)[0][10:], axis=0).max() < 0.0015  # of 0.006


def test_one_stray_action_does_not_open_the_gripper(rig):
    for grip in [1, 1, -1, 1, 1]:
        rig.robot.step(np.array([0, 0, 0, 0, 0, 0, grip]))
    assert set(sent(rig)[1]) == {0}


def test_an_arm_that_runs_away_from_its_command_is_halted_at_once(rig, monkeypatch):
    guard, aim = rig.robot.guard, rig.rehearsal.world.aim
    guard.command(start := guard.target)
    began, away = guard.clock.now(), np.eye(6)[5] * 2  # rad/s
    monkeypatch.setattr(rig.rehearsal.world, "aim", lambda joints: aim(joints + away * (guard.clock.now() - began)))
    with pytest.raises(RobotFault, match="Joint 6 has strayed"):
        for _ in range(60):
            guard.command(start)
    assert guard.clock.now() - began < 0.4


def test_an_arm_that_is_blocked_is_not_driven_further(rig, monkeypatch):
    monkeypatch.setattr(rig.rehearsal.world, "aim", lambda joints: None)
    with pytest.raises(RobotFault, match="does not follow"):
        for _ in range(30):
            rig.robot.step(np.array([0, 0, 0, 0, 0, 1, 1]))
    joints = sent(rig)[0]
    assert abs(joints - rig.robot.arm.home).max() < 0.22
    assert joints[-1] == pytest.approx(rig.robot.arm.home, abs=1e-3)


@given(path=arrays(float, (4, 6), elements=st.floats(-0.3, 0.3)))
@quickly
def test_a_trajectory_keeps_to_its_path_and_needs_no_cutting(rig, path):
    limits, path = rig.robot.guard.limits, path + rig.robot.arm.home
    samples = np.vstack([path[0], trajectory(path, limits)])
    assert samples[-1] == pytest.approx(path[-1])
    assert max(map(limits.seconds, samples[:-1], samples[1:])) <= 1 / 30
    for corner in path:
        assert abs(samples - corner).max(axis=1).min() < 0.02


def test_the_speed_is_slow_until_it_is_raised(robot_file):
    path = robot_file()
    path.write_text(path.read_text().replace("speed: 0.25", ""))
    with open_rig(path, "") as rig:
        rig.robot.follow(rig.robot.arm.home[None])
        assert_within_limits(rig, False, speed=0.1)
        assert {frame.data[2] for frame in rig.rehearsal.arm.heard if frame.arbitration_id == 0x151} == {25}


@pytest.mark.parametrize("answer", ["yes", "", "y", EOFError])
def test_nothing_moves_until_the_operator_has_typed_yes(robot_file, monkeypatch, capsys, answer):
    def type_answer():
        wait(rig.robot.guard.clock, 0.1)
        assert {frame.arbitration_id for frame in rig.rehearsal.arm.heard} == {0x4AF}
        if answer is EOFError:
            raise EOFError
        return answer

    monkeypatch.setattr("builtins.input", type_answer)
    with open_rig(robot_file(ask=True), "It will wave.") as rig:
        with nullcontext() if answer == "yes" else pytest.raises(InputError):
            rig.robot.rest()
        assert bool(len(sent(rig)[0])) == (answer == "yes")
    assert "It will wave. Its speed limit is 0.25 m/s." in capsys.readouterr().out
