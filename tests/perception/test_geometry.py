import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from perception.boxes import box_axes, clearance, free_travel, make_boxes, moved
from perception.poses import UP, invert, make_pose, turn, upright

seeds = st.integers(0, 2**32 - 1)


def random_pose(rng):
    return make_pose(rng.uniform(-0.1, 0.1, 3), turn(rng.normal(size=3)))


def true_distance(a, b):
    sizes = np.concatenate([a[0, 12:], b[0, 12:]])
    axes = np.hstack([box_axes(a)[0], -box_axes(b)[0]])
    return np.linalg.norm(lsq_linear(axes, b[0, :3] - a[0, :3], (-sizes, sizes), method="bvls").fun)


@given(seeds)
def test_clearance_is_negative_only_for_overlaps_and_never_overstates_the_room(seed):
    rng = np.random.default_rng(seed)
    shape, other = (moved(make_boxes([0, 0, 0], rng.uniform(0.005, 0.09, 3)), random_pose(rng)) for _ in range(2))
    pose = random_pose(rng)
    room, distance = clearance(shape, pose, other, limit=1), true_distance(moved(shape, pose), other)
    assert (room > 0) == (distance > 1e-9)
    assert room <= distance + 1e-9
    assert room < 0 or room > 0.5 * distance


def test_a_lowered_box_stops_at_the_gap_above_what_is_under_it():
    table = make_boxes([0, 0, 0], [0.2, 0.2, 0.01])
    starts = make_pose([[0, 0, 0.3], [0.5, 0, 0.3]])
    travel = free_travel(make_boxes([0, 0, 0], 0.02), starts, -UP, table, gap=0.005, limit=0.4)
    assert travel == pytest.approx([0.265, 0.4], abs=1e-3)


@given(seeds, st.floats(-3, 3))
def test_the_upright_frame_follows_the_yaw_however_the_body_lies(seed, yaw):
    pose, spin = random_pose(np.random.default_rng(seed)), make_pose(rotation=turn(yaw * UP))
    assert np.allclose(upright(spin @ pose), spin @ upright(pose))
    assert np.allclose(upright(pose)[:3, 2], UP)
    assert np.allclose(invert(pose) @ pose, np.eye(4))
