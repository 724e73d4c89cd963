"""How closely stock LIBERO replays the teacher's exported episodes, beside how well it repeats itself: TASK..."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np

import lilo
from lilo.runs.export import export_hdf5
from robots.libero import stock

BOUND, ROUNDING = 1e-6, 1e-15


def differences(folder: Path, task: str) -> np.ndarray:
    """For each step: stock's from the record, and from its own with the joints moved by a rounding error."""
    lilo.run(task, policy="teacher", out=folder, video=False)
    export_hdf5(folder, folder / "demo.hdf5")
    with h5py.File(folder / "demo.hdf5") as file:
        demo = file["data/demo_0"]
        states, actions = np.vstack([demo["states"], demo.attrs["final_state"]]), demo["actions"][:]
        envs = [stock.make_env(demo.attrs["bddl_file_content"]) for _ in range(2)]
        for env in envs:
            stock.start_replay(env, demo.attrs["model_file"], states[0])
    rng, rows = np.random.default_rng(0), []
    for state, action, recorded in zip(states, actions, states[1:], strict=False):
        moved = state.copy()
        moved[1:8] += ROUNDING * rng.standard_normal(7)
        for env, start in zip(envs, (state, moved), strict=True):
            env.set_state(start)
            env.step(action)
        replayed, repeated = (env.get_sim_state() for env in envs)
        rows.append([abs(replayed - other).max() for other in (recorded, repeated)])
    return np.array(rows)


for name in sys.argv[1:]:
    with TemporaryDirectory() as scratch:
        for against, gaps in zip(("the record", "itself"), differences(Path(scratch), name).T, strict=True):
            over = f"{(gaps > BOUND).sum()} of {len(gaps)} steps over {BOUND:g}"
            print(f"{name}, against {against}: {over}; median {np.median(gaps):.1e}, worst {gaps.max():.1e}")
