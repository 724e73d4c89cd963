import json

import h5py
import numpy as np
import pytest

import lilo
from lilo.runs.export import export_hdf5
from lilo.tasks.library import find_task
from robots.libero import stock


@pytest.mark.parametrize("faults", [{}, {"disturb": "drop", "ablate": "recovery"}])
def test_an_ultra_long_episode_replays_in_stock_libero(in_process, tmp_path, faults):
    """A few steps of the other two scenarios miss this bound; docs/running.md has the figures."""
    episode = lilo.run("cooking-preparation", policy="teacher", out=tmp_path / "run", video=False, **faults)
    assert episode.strict_success == (not faults)
    assert in_process("export run --format libero-hdf5 --out demo.hdf5")[0] == 0

    with h5py.File(tmp_path / "demo.hdf5") as file:
        data, demo = file["data"], file["data/demo_0"]
        states, actions = np.vstack([demo["states"], demo.attrs["final_state"]]), demo["actions"][:]
        assert (data.attrs["num_demos"], data.attrs["total"]) == (1, episode.control_steps)
        assert json.loads(data.attrs["problem_info"])["language_instruction"] == find_task(episode.task)[1].instruction
        env = stock.make_env((tmp_path / data.attrs["bddl_file_name"]).read_text())
        stock.start_replay(env, demo.attrs["model_file"], states[0])
    assert states[0, 0] == 0
    worst = 0.0
    for state, action, expected in zip(states, actions, states[1:], strict=False):
        env.set_state(state)
        env.step(action)
        worst = max(worst, abs(env.get_sim_state() - expected).max())
    assert worst < 1e-6
    assert env.check_success() == episode.strict_success

    with pytest.raises(lilo.InputError, match="already exists"):
        export_hdf5(tmp_path / "run", tmp_path / "demo.hdf5")
