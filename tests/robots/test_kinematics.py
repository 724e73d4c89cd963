import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from perception.poses import UP, angle_between, distance_between, invert, make_pose, shifted, turn
from robots.kinematics import link_poses, settle
from skills.servo import pose_error, servo

seeds = st.integers(0, 2**32 - 1)


def solve(arm, goal, near):
    return settle(arm.offsets, np.linalg.inv(arm.inertia), arm.home, goal, near)


@given(seeds, st.integers(1, 7))
def test_forward_kinematics_is_the_product_of_offsets_and_turns(seed, count):
    rng = np.random.default_rng(seed)
    offsets = make_pose(rng.normal(size=(count + 1, 3)), turn(rng.normal(size=(count + 1, 3))))
    joints, expected = rng.uniform(-3, 3, count), np.eye(4)
    for pose, offset, angle in zip(link_poses(offsets, joints), offsets, [*joints, 0], strict=True):
        expected = expected @ offset @ make_pose(rotation=turn(angle * UP))
        assert np.allclose(pose, expected)


def test_poses_that_the_arm_can_take_are_solved_from_home(kitchen_world):
    arm, solved = kitchen_world[0].arm, 0
    for posture in np.clip(arm.home + np.random.default_rng(0).uniform(-0.8, 0.8, (200, 7)), *arm.comfort.T):
        goal = link_poses(arm.offsets, posture)[-1]
        joints, found = solve(arm, goal, arm.home)
        reached = link_poses(arm.offsets, joints)[-1]
        assert not found or (distance_between(reached, goal) < 5e-4 and angle_between(reached, goal) < 5e-4)
        solved += found
    assert solved >= 196


def test_a_pose_out_of_reach_is_not_found(kitchen_world):
    arm = kitchen_world[0].arm
    joints, found = solve(arm, shifted(link_poses(arm.offsets, arm.home)[-1], [0.8, 0, 0]), arm.home)
    assert not found
    assert np.isfinite(joints).all()


def test_the_solution_is_the_posture_that_the_controller_takes(kitchen):
    simulator, _ = kitchen
    arm, start = simulator.arm, simulator.gripper().pose
    goal = make_pose(start[:3, 3] + [-0.1, -0.3, 0.05], turn(0.5 * UP) @ start[:3, :3])
    for _ in range(80):
        gripper = simulator.gripper()
        simulator.step(servo(pose_error(gripper.pose, goal), gripper.velocity, -1))
    joints, found = solve(arm, invert(arm.world_from_base) @ goal, arm.home)
    assert found
    assert abs(joints - simulator.joints()).max() < 0.01
