"""Episodes in LIBERO's HDF5 layout, which stock LIBERO can replay."""

import json
from pathlib import Path

import h5py
import numpy as np

from lilo.errors import InputError
from lilo.runs.folder import RunFolder
from lilo.tasks.bddl import to_bddl
from lilo.tasks.catalog import ARENAS
from lilo.tasks.task import Task
from stella.files import whole


def export_hdf5(run: Path, out: Path) -> int:
    """Write `out`, with each task's BDDL file beside it. Returns the number of episodes."""
    folder = RunFolder(run)
    settings, episodes, _ = folder.read()
    if "robot" in settings.options:
        raise InputError(f"{run} was not run on LIBERO's Panda, so LIBERO cannot replay it. Read its trajectories/.")
    scenes = {episode.task: out.resolve().with_suffix(f".{episode.task}.bddl") for episode in episodes}
    for path in (out, *scenes.values()):
        if path.exists():
            raise InputError(f"{path} already exists. Choose another --out file, or delete it.")
    from lilo.episodes.world import world_for

    with whole(out) as partial, h5py.File(partial, "w") as file:
        data = file.create_group("data")
        for number, episode in enumerate(episodes):
            task, trajectory = settings.tasks[episode.task], folder.trajectory(episode)
            simulator, _ = world_for(task)
            simulator.reset(episode.seed)  # puts the fixtures, which are not part of the state, where they were
            last = np.arange(episode.control_steps) == episode.control_steps - 1
            demo = data.create_group(f"demo_{number}")
            demo["states"], demo["actions"] = trajectory.states[:-1], trajectory.actions
            demo["dones"], demo["rewards"] = last.astype(np.uint8), (last & episode.strict_success).astype(np.uint8)
            demo.attrs.update(_describe(task, scenes[episode.task]), model_file=simulator.xml())
            demo.attrs.update(num_samples=episode.control_steps, episode=episode.model_dump_json())
            demo.attrs.update(init_state=trajectory.states[0], final_state=trajectory.states[-1])
        data.attrs.update(num_demos=len(episodes), total=sum(episode.control_steps for episode in episodes))
        for name, path in scenes.items():
            path.write_text(to_bddl(settings.tasks[name]))
            if len(scenes) == 1:
                data.attrs.update(_describe(settings.tasks[name], path))
    return len(episodes)


def _describe(task: Task, scene: Path) -> dict[str, str]:
    from robosuite import load_controller_config

    problem = ARENAS[task.arena].problem
    controller = load_controller_config(default_controller="OSC_POSE")
    options = {"bddl_file_name": str(scene), "robots": ["Panda"], "controller_configs": controller, "control_freq": 20}
    about = {"problem_name": problem.lower(), "domain_name": "robosuite", "language_instruction": task.instruction}
    return {
        "env_name": problem,
        "problem_info": json.dumps(about),
        "env_args": json.dumps(
            {"type": 1, "env_name": problem, "problem_name": problem.lower(), "env_kwargs": options}
        ),
        "bddl_file_name": str(scene),
        "bddl_file_content": to_bddl(task),
    }
