import os
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest

from lilo.tasks.bddl import to_bddl
from robots.interface import SetupError, Unstable
from robots.libero import stock


def play_randomly(simulator, seed):
    simulator.reset(seed)
    for action in np.random.default_rng(seed).uniform(-1, 1, (30, 7)):
        simulator.step(action)
    return simulator.state(), simulator.xml()


def test_a_seed_gives_the_same_episode_whatever_ran_before(kitchen):
    simulator, _ = kitchen
    state, model = play_randomly(simulator, 1)
    other_state, _ = play_randomly(simulator, 2)
    simulator.arrange({"wooden_cabinet_1": (0.1, 0.4, 1.0)})
    again, same_model = play_randomly(simulator, 1)
    assert np.array_equal(state, again)
    assert model == same_model
    assert not np.allclose(state, other_state)


def test_a_reset_leaves_the_users_random_numbers_alone(kitchen):
    np.random.seed(5)
    expected = np.random.rand(2)
    np.random.seed(5)
    kitchen[0].reset(9)
    assert np.array_equal(np.random.rand(2), expected)


def test_a_reset_lays_the_scene_out_as_a_stock_reset_does(kitchen, kitchen_task):
    """The plate starts on the cabinet, so its place depends on where the sampler believes the cabinet to be."""
    simulator, _ = kitchen
    env = stock.make_env(to_bddl(kitchen_task))
    env.env.object_property_initializers.clear()  # or a stock reset draws the drawer's opening twice
    env.seed(3)
    env.reset()
    simulator.reset(3)
    assert np.allclose(simulator.state(), env.get_sim_state(), atol=1e-9)


def test_contact_between_two_things_is_as_libero_finds_it(kitchen):
    simulator, _ = kitchen
    simulator.reset(0)
    simulator.settle()
    env, pairs = simulator.env, list(permutations(simulator.roots, 2))
    found = [simulator.in_contact(*pair) for pair in pairs]
    assert any(found) and found == [env.check_contact(*map(env.get_object, pair)) for pair in pairs]


def test_importing_libero_is_silent_and_leaves_the_users_configuration_alone(tmp_path):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LIBERO_CONFIG_PATH": str(tmp_path / "theirs")}
    script = "from robots.libero import stock; stock.import_libero()"
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not {".libero", "theirs"} & {path.name for path in tmp_path.iterdir()}


def test_meshes_come_from_the_folder_that_the_user_names(tmp_path, monkeypatch):
    parts = list(stock.assets_folder().iterdir())
    monkeypatch.setenv("LILO_ASSETS", str(tmp_path))
    with pytest.raises(SetupError, match="Set LILO_ASSETS"):
        stock.assets_folder()
    for part in parts:
        (tmp_path / part.name).symlink_to(part)
    assert stock.assets_folder() == tmp_path.resolve()


def test_diverged_physics_is_an_error_until_the_next_reset(kitchen, tmp_path, monkeypatch):
    simulator, _ = kitchen
    monkeypatch.chdir(tmp_path)  # for MuJoCo's log
    simulator.data.qvel[-1] = 1e12
    with pytest.raises(Unstable, match="diverged"):
        simulator.settle()
    simulator.reset(0)
    simulator.settle()


def test_pictures_need_no_display_even_if_mujoco_was_imported_first():
    bare = {name: value for name, value in os.environ.items() if name not in ("MUJOCO_GL", "DISPLAY")}
    script = "import mujoco, robots.libero.cameras as c; c.Canvas(mujoco.MjModel.from_xml_string('<mujoco/>'))"
    result = subprocess.run([sys.executable, "-c", script], env=bare, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
