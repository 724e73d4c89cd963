"""The unmodified franky, against franky-sim. test_franka.py runs this file inside a network namespace."""

import signal
import subprocess
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest

from lilo.learning.guiding import guide
from lilo.rigs.conformance import conform
from lilo.rigs.devices import connect_arm, connect_gripper, describe
from lilo.rigs.mounts import ORIGIN
from lilo.rigs.rehearsal import Props, rehearse
from lilo.rigs.robot_file import read_robot
from robots.clock import WallClock, wait
from robots.drivers import PERIOD
from robots.franka.driver import Franka, FrankaHand
from robots.hardware import Hardware
from robots.interface import RobotFault, SetupError
from robots.kinematics import link_poses
from robots.safety import Guard
from skills.steering import steer
from skills.ways import Way

DOWN = np.array([0, 0, -0.5, 0, 0, 0, 1])
SETTLING = 1.5  # seconds that franky-sim's wrist takes, on its own clock


@pytest.fixture(scope="module")
def setup(examples):
    return read_robot(examples / "robots" / "virtual-franka.yaml")


@pytest.fixture(scope="module")
def rehearsal(setup):
    with ExitStack() as stack:
        yield rehearse(setup, ORIGIN, Props(), stack)


@pytest.fixture
def robot(setup, rehearsal):
    """A new connection to the one simulator."""
    with ExitStack() as stack:
        wait(rehearsal.wires.clock, 0.05)
        driver, design = connect_arm(setup, rehearsal.wires, stack)
        gripper = connect_gripper(setup, rehearsal.wires, stack)
        yield Hardware(
            Guard(describe(setup, design, {}, ORIGIN), driver, gripper, rehearsal.wires.clock, lambda: None, {})
        )


def assert_holds(rehearsal):
    clock, writes = rehearsal.wires.clock, sum(frame[1] == 16 for frame in rehearsal.robotiq.heard)
    wait(clock, SETTLING)
    before = rehearsal.arm.joints()
    wait(clock, 0.3)
    assert abs(rehearsal.arm.joints() - before).max() < 0.001
    assert rehearsal.world.opening() < 0.002
    assert sum(frame[1] == 16 for frame in rehearsal.robotiq.heard) == writes


def test_the_model_is_the_arm_that_the_sdk_reports(robot):
    state = robot.guard._driver._robot.state  # one reading for both, since the arm never stands quite still
    gripper = link_poses(robot.arm.offsets, np.array(state.q))[-1]
    hand = gripper @ [0, 0, 0.1034 - 0.162, 1]  # franky-sim reports a Franka Hand's tool point
    assert hand[:3] == pytest.approx(state.O_T_EE.translation, abs=1e-4)  # they differ by up to 26 µm


def test_it_conforms(robot):
    assert [result for result in conform(robot) if result[1]] == []


def test_wild_actions_keep_frankys_1_khz_commands_within_the_limits(robot):
    rng, driver, states = np.random.default_rng(0), robot.guard._driver, []
    with robot.watched_by(lambda _: states.append(driver._robot.state)):
        for action in np.repeat(rng.standard_cauchy((5, 7)) * 10, 3, axis=0):
            robot.step(np.append(action[:6], 1))
    joints, times = np.array([each.q_d for each in states]), np.array([each.time.to_sec() for each in states])
    speeds = abs(joints[5:] - joints[:-5]).max(axis=1) / (times[5:] - times[:-5])
    assert np.ptp(joints, axis=0).max() > 0.1  # how fast it gets there depends on the machine
    assert speeds.max() < 1.25 * 1.1
    assert (joints == robot.guard.limits.clip(joints)).all()


def test_franky_itself_keeps_the_wrist_to_the_speed_limit(robot):
    driver, speeds = robot.guard._driver, []
    driver.move(robot.joints() + np.eye(7)[6])  # past the safety layer, which would cut it down
    for _ in range(40):
        wait(robot.guard.clock, PERIOD)
        speeds.append(driver._robot.state.dq_d[6])
    assert 1.2 < max(speeds) < 1.25 * 1.1


def test_the_simulator_waits_for_a_computer_that_stalls(robot):
    guard, start = robot.guard, robot.guard.target
    for step in range(1, 21):
        guard.command(goal := start - 0.03 * step * np.eye(7)[6])
        if step % 5 == 0:
            before = guard.clock.now()
            subprocess.run(["sh", "-c", "kill -STOP $PPID; sleep 0.3; kill -CONT $PPID"], check=True)
            assert guard.clock.now() - before < 0.15
    wait(guard.clock, SETTLING)
    assert robot.joints() == pytest.approx(goal, abs=0.003)


def test_droids_velocities_move_the_joints_and_its_closure_the_gripper(robot):
    def act(seen):
        return np.tile([0.1 * (seen.step == 0), 0, 0, 0, 0, 0, -0.1 * (seen.step == 0), 0.4], (15, 1))

    wait(robot.guard.clock, SETTLING)  # from the test before
    start, policy = robot.joints(), SimpleNamespace(space="droid", image_size=0, act=act)
    steer(robot, None, None, policy, "wave", Way(np.eye(4), None, None), (), succeeded=lambda: True)
    assert np.sign((robot.joints() - start).round(2)).tolist() == [1, 0, 0, 0, 0, 0, -1]
    assert robot.gripper().opening > 0.08


def test_while_it_is_guided_a_key_works_the_gripper_and_the_arm_is_left_alone(robot, setup):
    keys = iter(["g", *[None] * 25, ""])
    list(guide(SimpleNamespace(robot=robot, setup=setup), lambda: next(keys), note=lambda: None))
    assert robot.gripper().opening < 0.01
    assert not robot.guard._driver._robot.is_in_control


def test_an_action_that_is_not_finite_stops_it_holding(robot, rehearsal):
    for _ in range(4):
        robot.step(DOWN)
    with pytest.raises(RobotFault, match="finite"):
        robot.step(DOWN * np.nan)
    assert not robot.guard._driver._robot.is_in_control
    assert_holds(rehearsal)


def test_one_failure_of_frankys_motion_generator_only_delays_the_arm(robot):
    guard, start = robot.guard, robot.guard.target
    for step in range(1, 21):
        guard.command(goal := start + 0.004 * step)
        if step in (10, 20):
            guard._driver._send(goal * np.nan)
    for _ in range(round(SETTLING / PERIOD)):
        guard.command(goal)
    assert robot.joints() == pytest.approx(goal, abs=0.003)


def test_a_lasting_failure_of_frankys_motion_generator_is_a_fault(robot, rehearsal):
    driver = robot.guard._driver
    with pytest.raises(RobotFault, match="franky failed"):
        driver.move(robot.joints() * np.nan)  # past the safety layer, which would refuse it
        for _ in range(20):
            wait(robot.guard.clock, 0.1)
            driver.read()
    assert_holds(rehearsal)


def test_a_motion_that_the_robot_aborts_is_not_taken_up_again(robot, rehearsal):
    with pytest.raises(RobotFault, match="The Franka stopped"):
        for step in range(40):
            robot.step(-DOWN * [1, 1, 1, 1, 1, 1, -1])
            if step == 3:
                rehearsal.arm.press_stop()
    assert_holds(rehearsal)


def test_the_franka_hand_grasps_and_opens(rehearsal):
    clock = rehearsal.wires.clock
    with closing(FrankaHand(rehearsal.wires.address, clock, 0.3)) as hand:
        for goal in (0.06, 0.08):
            for _ in range(600):
                hand.move(np.array([goal]))
                wait(clock, 1 / 30)
                if abs((opening := hand.read().values[0]) - goal) < 0.001:
                    break
            assert opening == pytest.approx(goal, abs=0.001)


def test_a_robot_that_goes_quiet_is_given_up_and_holds(robot, rehearsal):
    for _ in range(3):
        robot.step(DOWN)
    rehearsal.arm.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(RobotFault, match="Lost the Franka"):
            for _ in range(10):
                robot.step(DOWN)
    finally:
        rehearsal.arm.process.send_signal(signal.SIGCONT)
    assert_holds(rehearsal)


def test_an_address_with_no_robot_is_named_with_its_remedy(rehearsal):
    rehearsal.arm.close()
    with pytest.raises(SetupError, match=r"Cannot connect to the Franka at 127.0.0.1.*activate FCI"):
        Franka(rehearsal.wires.address, WallClock(), 0.5, realtime=False)
