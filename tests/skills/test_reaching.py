import subprocess
import sys

import numpy as np
import pytest

from perception.boxes import NO_BOXES, clearance, make_boxes
from perception.poses import UP, angle_between, distance_between, make_pose, shifted
from skills.failures import AttemptFailed, Cause
from skills.planning import MotionPlanner
from skills.reaching import Reacher
from skills.ways import Way


def block(centre, half_size):
    """Points that fill a box."""
    sides = [np.arange(-half, half + 1e-9, 0.01) for half in np.broadcast_to(half_size, 3)]
    return np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 3) + centre


def reach(simulator, pose, cloud):
    return Reacher(simulator).reach([Way(np.eye(4), pose[None], None)], cloud, NO_BOXES, seed=1)


def test_the_planning_model_is_the_simulated_arm(kitchen):
    simulator, _ = kitchen
    planner = MotionPlanner(simulator.arm)
    for action in np.random.default_rng(0).uniform(-1, 1, (8, 7)):
        for _ in range(5):
            simulator.step(action)
        assert np.allclose(planner.gripper_pose(simulator.joints()), simulator.gripper().pose, atol=1e-9)


@pytest.mark.parametrize(
    ("shift", "obstacle", "cause"),
    [
        ([0.9, 0, 0], [0, -0.6, 0], Cause.UNREACHABLE),
        ([0, 0.4, 0], [0, 0.4, 0.1], Cause.GOAL_IN_COLLISION),
        ([0, 0.4, 0], [0, 0, 0.35], Cause.START_IN_COLLISION),
    ],
)
def test_each_failure_is_named_and_the_arm_stays_put(kitchen, shift, obstacle, cause):
    simulator, _ = kitchen
    start, state = simulator.gripper().pose, simulator.state()
    with pytest.raises(AttemptFailed) as failure:
        reach(simulator, shifted(start, shift), block(start[:3, 3] + obstacle, [0.1, 0.1, 0.2]))
    assert failure.value.cause is cause
    assert np.array_equal(simulator.state(), state)


def test_an_arm_with_no_clear_way_out_goes_back_to_where_it_last_arrived(kitchen):
    simulator, _ = kitchen
    reacher, arrived = Reacher(simulator), shifted(simulator.gripper().pose, [0, 0.1, 0])
    ways = [Way(np.eye(4), arrived[None], None)]
    reacher.reach(ways, block([0, 0, 0], 0.01), NO_BOXES, seed=1)
    for _ in range(8):
        simulator.step(np.array([0, 1, -0.5, 0, 0, 0, -1]))
    assert distance_between(simulator.gripper().pose, arrived) > 0.08
    with pytest.raises(AttemptFailed) as failure:
        reacher.reach(ways, block(arrived[:3, 3] + [0, 0.1, 0.3], [0.1, 0.1, 0.2]), NO_BOXES, seed=1)
    assert failure.value.cause is Cause.START_IN_COLLISION
    assert distance_between(simulator.gripper().pose, arrived) < 0.01


def test_the_held_object_is_an_obstacle_wherever_the_base_stands(kitchen):
    simulator, _ = kitchen
    planner, gripper = MotionPlanner(simulator.arm), simulator.gripper().pose
    cloud = block(gripper[:3, 3] + 0.12 * gripper[:3, 2], 0.01)
    planner.observe(cloud, NO_BOXES)
    assert not planner.collides(simulator.joints())
    planner.observe(cloud, make_boxes([0, 0, 0.06], [0.02, 0.02, 0.06]))
    assert planner.collides(simulator.joints())


def test_a_search_gets_round_a_post_and_repeats_itself(kitchen):
    simulator, _ = kitchen
    planner, pose = MotionPlanner(simulator.arm), simulator.gripper().pose
    post = block(pose[:3, 3] + [0.06, 0, 0.1], [0.02, 0.02, 0.45])
    planner.observe(post, NO_BOXES)
    start, goal = (planner.posture_for(shifted(pose, [0, y, -0.05])[None])[0] for y in (-0.3, 0.3))
    path = planner.path(start, goal, seed=7)
    planner.path(goal, start, seed=8)
    assert np.array_equal(planner.path(start, goal, seed=7), path)
    poses = np.array([planner.gripper_pose(joints) for joints in path])
    assert clearance(simulator.arm.hand.shape(0.08), poses, make_boxes(post, 0)).min() > 0.005


def test_a_reach_arrives_without_touching(kitchen):
    simulator, perception = kitchen
    goal = make_pose(simulator.pose("basket_1")[:3, 3] + 0.25 * UP - [0.05, 0, 0], np.diag([1.0, -1, -1]))
    simulator.touched[:] = False
    reach(simulator, goal, perception.cloud(None))
    assert distance_between(simulator.gripper().pose, goal) < 0.01
    assert angle_between(simulator.gripper().pose, goal) < 0.1
    assert not simulator.touched[simulator.robot_root].any()


def test_an_elbow_jammed_past_straight_is_brought_back(kitchen):
    simulator, perception = kitchen
    home = simulator.gripper().pose
    for _ in range(60):
        simulator.step(np.array([1, -0.1, 0, 0, 0, 0, -1.0]))
        if simulator.joints()[3] > -0.3:
            break
    for _ in range(15):
        simulator.step(np.array([-0.6, 0, 0, 0, 0, 0, -1.0]))
    assert simulator.joints()[3] > -0.3
    reach(simulator, home, perception.cloud(None))
    assert distance_between(simulator.gripper().pose, home) < 0.01


@pytest.mark.parametrize("modules", ["skills.planning, mplib", "mplib, skills.planning"])
def test_users_get_the_whole_of_mplib_whichever_is_imported_first(modules):
    script = f"import {modules}; assert mplib.Planner and mplib.pymp.Pose is mplib.Pose is skills.planning.mplib.Pose"
    subprocess.run([sys.executable, "-c", script], check=True)
