"""Known pitfalls of LIBERO, robosuite, MPLib and VLA code that no other test covers."""

from dataclasses import replace

import mujoco
import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from lilo.episodes.world import build
from lilo.runs.provenance import versions
from lilo.tasks.library import find_task
from lilo.tasks.standard import initial_states, standard_tasks
from perception.boxes import corners
from perception.poses import angle_between, distance_between
from robots.interface import ACTION_SCALE, OPEN
from skills.servo import pose_error
from stella.actions import measure, targets
from stella.annotation import annotate
from stella.config import ModelConfig
from stella.inference import Stella
from stella.lessons import read_takes
from stella.pool import Pool
from stella.server import Server

ON_THE_RAMEKIN = "libero-spatial.pick-up-the-black-bowl-on-the-ramekin-and-place-it-on-the-plate"


@pytest.fixture
def take(samples):
    return read_takes(samples / "pool/shard.safetensors")[0]


def test_the_bowl_stays_on_the_ramekin_and_mujocos_version_is_recorded():
    simulator, _ = build(find_task(ON_THE_RAMEKIN)[1])
    for state in initial_states(ON_THE_RAMEKIN)[:5]:
        simulator.reset(0, state)
        simulator.settle()
        bowl, ramekin = (simulator.pose(name) for name in ("akita_black_bowl_1", "glazed_rim_porcelain_ramekin_1"))
        *sideways, height = (bowl - ramekin)[:3, 3]
        assert np.linalg.norm(sideways) < 0.03 and height > 0.01
    assert versions()["mujoco"] == mujoco.__version__


def test_the_stored_states_that_torch_refuses_are_read():
    scene = standard_tasks()[ON_THE_RAMEKIN]
    path = scene.parents[2] / "init_files" / scene.parent.name / f"{scene.stem}.pruned_init"
    with pytest.raises(Exception, match="Weights only load failed"):
        torch.load(path)
    assert np.array_equal(initial_states(ON_THE_RAMEKIN), torch.load(path, weights_only=False))


def test_motion_is_measured_from_poses_because_actions_do_not_add_up(kitchen, take):
    simulator, action = kitchen[0], np.array([0, 0.5, 0, 0, 0, 0, OPEN])
    start = simulator.gripper().pose
    for _ in range(10):
        simulator.step(action)
    assert 0 < distance_between(simulator.gripper().pose, start) < 0.5 * 10 * action[1] * ACTION_SCALE[1]
    misleading = annotate(replace(take, actions=-take.actions)).demonstration
    assert misleading.moves == ["move z-100 mm", "move z+100 mm, close gripper"]


def test_commanding_the_observed_pose_holds_the_gripper_still(kitchen):
    simulator, _ = kitchen
    observed = simulator.gripper().pose
    body = simulator.data.body("robot0_right_hand").xmat.reshape(3, 3)
    assert Rotation.from_matrix(body.T @ observed[:3, :3]).magnitude() == pytest.approx(np.pi / 2, abs=0.01)
    assert np.allclose(
        observed[:3, :3], simulator.data.site(simulator.env.robots[0].controller.eef_name).xmat.reshape(3, 3)
    )
    for _ in range(10):
        simulator.step(np.append(pose_error(simulator.gripper().pose, observed) / ACTION_SCALE, OPEN))
    assert angle_between(simulator.gripper().pose, observed) < 0.005


def test_statistics_are_of_the_joint_deltas_that_are_learned(take):
    angles = 2 + np.linspace(0, 0.1, 12, dtype=np.float32)[:, None]
    take = replace(take, states=np.hstack([take.states, angles]), actions=np.hstack([angles, 0 * angles]))
    config = ModelConfig(actions="joint", joints=1, action_size=2, chunk=1)
    config = config.model_copy(update={"statistics": measure([take], config, "min_max")})
    assert np.allclose(targets(take, np.arange(12), config)[0][:, 0, 0], np.linspace(-1, 1, 12), atol=1e-3)


def test_the_model_has_run_before_the_server_listens(samples):
    stella = Stella.load(samples / "checkpoint")
    before = len(stella.cache)
    Server(stella, Pool.load(samples / "checkpoint/pool"))
    assert len(stella.cache) > before


def test_the_cloud_has_a_point_within_2_cm_of_each_objects_corners(kitchen, kitchen_task):
    """It comes from depth cameras, so it lacks the hidden inside of a fixture."""
    _, perception = kitchen
    cloud, bodies = KDTree(perception.cloud(None)), perception.scene().bodies
    for name in kitchen_task.layout.objects:
        assert cloud.query(corners(bodies[name].shape))[0].max() < 0.02, name
