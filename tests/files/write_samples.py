"""Writes a run, a pool and a checkpoint in today's formats: `python tests/files/write_samples.py FOLDER`.

A released version's samples are never written again. A new version gets a folder of its own beside them.
"""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import lilo
from lilo.records import Unscored
from lilo.runs.folder import RunFolder
from stella.aligner import Aligner
from stella.annotation import annotate, grow_pool
from stella.config import SMALL, Design
from stella.demonstration import Lesson, Take
from stella.inference import Stella
from stella.lessons import write_lessons
from stella.pictures import film, mujoco_projection
from stella.pool import Pool
from stella.query import Query
from stella.recipe import Recipe
from stella.training import train

TASK = """
version: 1
instruction: turn on the stove
arena: kitchen
objects:
  flat_stove_1: {x: [-0.21, -0.2], y: [0.2, 0.21]}
goal: [turnon flat_stove_1]
"""
TEXT = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
VISION = {"hidden_size": 8, "intermediate_size": 8, "out_hidden_size": 8, "depth": 1, "num_heads": 1, "patch_size": 8}
TINY = SMALL | {
    "text_config": SMALL["text_config"] | TEXT | {"num_key_value_heads": 1, "initializer_range": 0.3},
    "vision_config": SMALL["vision_config"] | VISION | {"initializer_range": 0.3},
}


def write_run(out):
    (task := out.with_name("stove.yaml")).write_text(TASK)
    lilo.evaluate(task, trials=1, seed=2, disturb="pose-noise", out=out)
    settings, (episode,), _ = (folder := RunFolder(out)).read()
    with folder.writing(replace(settings, trials=2), resume=True):
        label = episode.model_dump(include={"suite", "task", "order"})
        folder.add(Unscored(**label, trial=1, seed=5, error="It took over 1 s.", traceback="Traceback"), None)
    for path in out.glob("trajectories/*.npz"):
        np.savez_compressed(path, **np.load(path))
    task.unlink()
    (out / ".lock").unlink(missing_ok=True)


def lift(instruction, red):
    """Down 10 cm, shut, and up again, in 12 steps. The picture is plain, and greener at each step."""
    states = np.zeros((12, 14), np.float32)
    states[:, 2], states[:, 3] = np.interp(range(12), [0, 4, 7, 11], [0.1, 0, 0, 0.1]), 3
    states[:, 12:] = np.interp(range(12), [4, 7], [0.08, 0.02])[:, None]
    actions = np.zeros((12, 7), np.float32)
    actions[:-1, 2], actions[:, 6] = np.diff(states[:, 2]) / 0.05, np.where(np.arange(12) < 4, -1, 1)
    pictures = film([np.full((32, 32, 3), (red, 20 * step, 0), np.uint8)] for step in range(12))
    camera = mujoco_projection(np.array([0.1, 0, 1]), np.eye(3), 45)
    return Take(instruction, ["wrist"], *pictures, states, actions, cameras=np.tile(camera, (12, 1, 1)), fps=10)


def write_pool(out):
    """One file as `annotate` and `record` write them, and a shard as `collect` does."""
    list(grow_pool(out, [lift("lift the crème", 200)]))
    lesson = annotate(lift("lift the cup", 50))
    demonstration = replace(lesson.demonstration, foot=(0, 0, 0.02), cost=0.5, moved=np.ones((2, 3, 4), np.float32))
    write_lessons(
        out / "shard.safetensors", [Lesson(demonstration, [replace(lesson.recording, expert=np.arange(12) != 2)])]
    )


def write_checkpoint(out, pool):
    design = Design(image_size=(32, 32), keyframes=5, chunk=2, qwen=TINY)
    list(train([pool], out, Recipe(model=design, steps=1, groups=1, samples=1, normalisation="min_max")))
    Aligner().save(out)
    for part in ("training", "curves"):
        shutil.rmtree(out / part)
    take, (shown,) = lift("lift the cup", 50), Pool.load(out / "pool").exact("lift the cup")
    actions = Stella.load(out).act(Query(list(take.images(3)), take.states[3], take.instruction, shown))
    out.with_name("actions.json").write_text(json.dumps(actions.astype(float).round(6).tolist()) + "\n")


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    write_pool(folder / "pool")
    write_checkpoint(folder / "checkpoint", folder / "pool")
    write_run(folder / "run")
