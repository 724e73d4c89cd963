"""Every later release must go on reading these samples. Never write them again to make a test pass."""

import json
import shutil
from dataclasses import astuple

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from torch.nn import functional

import lilo
from lilo.paths import SHIPPED
from lilo.records import Attempt, Fault
from lilo.runs.folder import RunFolder
from stella.aligner import Aligner
from stella.errors import StellaError
from stella.inference import Stella
from stella.lessons import read_lessons, read_takes, shards_in
from stella.pool import Pool
from stella.query import Query
from stella.sources import read_recordings

NEWER = "It has format version 2, and this lilo reads only version 1. Upgrade lilo."


def test_a_task_file(written):
    assert written.read("task.yaml").model_dump(mode="json", exclude_defaults=True) == {
        "version": 1,
        "instruction": "Put the butter away",
        "arena": "living_room",
        "objects": {
            "wooden_cabinet_1": {"x": [0, 0.01], "y": [0.3, 0.31], "yaw": [-0.05, 0.05]},
            "plate_1": {"x": [-0.05, 0], "y": [-0.25, -0.2]},
            "butter_1": {"on": "plate_1"},
            "cream_cheese_1": {"in": "wooden_cabinet_1_top_region"},
        },
        "unplaced": ["milk_1"],
        "zones": {"aside": {"x": [-0.1, 0], "y": [-0.1, 0]}},
        "start": ["open wooden_cabinet_1_top_region"],
        "goal": ["in butter_1 wooden_cabinet_1_top_region", "on plate_1 aside"],
        "orders": {"usual": ["pick butter_1", "place_in butter_1 wooden_cabinet_1_top_region", "push plate_1 aside"]},
        "instructions": {"usual": "Butter first"},
    }


def test_a_bddl_file(written):
    task = written.read("task.bddl")
    stove = task.objects["flat_stove_1"]
    assert (task.instruction, task.arena, task.start) == ("Warm the pot", "study", ["turnoff flat_stove_1"])
    assert (stove.x, stove.y, stove.yaw) == ((-0.2, -0.19), (0.2, 0.21), (0.1, 0.2))
    assert task.goal == ["on moka_pot_1 flat_stove_1_cook_region", "turnon flat_stove_1"]


def test_a_robot_file_and_its_calibration(written):
    zed = {"kind": "zed", "device": "00012", "size": (640, 360), "python": written.folder / "zed/bin/python"}
    gripper = {"kind": "robotiq", "port": "/dev/ttyUSB0", "force": 0.5, "stroke": (3, 228), "length": 0.15}
    assert written.read("robot.yaml").model_dump(exclude_defaults=True) == {
        "version": 1,
        "arm": "fr3",
        "address": "192.0.2.1",
        "base": {"x": -0.51, "y": 0.02, "height": 0.1, "yaw": 0.5},
        "gripper": gripper | {"turn": 0.78},
        "cameras": {"front": zed, "wrist": {"kind": "usb", "device": "/dev/v4l/by-id/one", "on_wrist": True}},
        "speed": 0.2,
        "workspace": {"x": (-0.35, 0.35), "y": (-0.55, 0.55), "z": (0, 0.9)},
        "patience": 3,
        "realtime": False,
        "ask": True,
    }
    mount = written.read("robot.calibration.yaml")["wrist"]
    assert mount["pose"] == [[0, -1, 0, 0.01], [1, 0, 0, 0.06], [0, 0, 1, -0.09], [0, 0, 0, 1]]
    assert (astuple(mount["lens"]), mount["distortion"]) == ((610, 605, 325, 236), [-0.2, 0.08, 0.001, -0.001, 0])


def test_a_perception_file(written):
    box = written.folder / "meshes/box.obj"
    assert written.read("perception.yaml").model_dump(exclude_defaults=True) == {
        "version": 1,
        "detector": "yoloe",
        "pose_estimator": "foundationpose",
        "yoloe": {"weights": box, "prompts": {"butter": "Small yellow box"}, "threshold": 0.2},
        "foundationpose": {"checkout": box.parent, "python": box, "timeout": 30},
        "meshes": {"cream_cheese": {"file": box, "scale": 0.001}, "milk": {"file": box}, "butter": None},
        "depth_noise": 0.004,
        "verification": "assisted",
        "verifier": "Own:Check",
    }


def test_a_recipe(written):
    design = {"numbers": "text", "views": ["scene", "wrist"], "image_size": (96, 128), "shown": "images"}
    assert written.read("recipe.yaml").model_dump(exclude_defaults=True) == {
        "backbone": "Qwen/Qwen3-VL-4B-Instruct",
        "start": written.folder / "earlier",
        "model": design | {"actions": "end_effector", "read_out": "before_norm"},
        "normalisation": "min_max",
        "optimiser": "soap",
        "schedule": "cosine",
        "precision": "bf16",
        "steps": 300,
        "learning_rate": 5e-6,
        "betas": (0.9, 0.95),
        "recompute": True,
    }


def test_a_run(samples, tmp_path):
    folder = RunFolder(shutil.copytree(samples / "run", tmp_path / "run"))
    settings, (episode,), (error,) = folder.read()
    assert (settings.orders, settings.trials) == ({"stove/planned": ["turn_on flat_stove_1"]}, 2)
    assert (settings.options["disturb"], settings.versions["mujoco"]) == ("pose-noise", "3.3.7")
    assert settings.tasks["stove"].objects["flat_stove_1"].y == (0.2, 0.21)
    assert (episode.name, episode.seed, episode.strict_success) == ("stove.planned.0", 2975677665, True)
    shown = "4fc73d130e2aee99"
    assert episode.attempts == [Attempt(0, 0, "turn_on flat_stove_1", 20, 115, 39, passed=True, demonstration=shown)]
    assert episode.faults == [Fault("pose-noise", 0, "flat_stove_1")]
    assert (error.name, error.error) == ("stove.planned.1", "It took over 1 s.")
    trajectory = folder.trajectory(episode)
    assert (trajectory.states.shape, trajectory.actions.shape) == ((162, 21), (episode.control_steps, 7))
    assert trajectory.states[-1, [0, 10]] == pytest.approx([8.05, 0.8722], abs=1e-4)  # the time and the knob
    assert trajectory.demonstrations[shown].shape == (4, 64, 64, 3)
    assert "It took over 1 s." in lilo.report(folder.path, failures=0).read_text()


def test_a_pool(samples):
    pool = Pool.load(samples / "pool")
    (annotated,), (collected,) = (pool.exact(f"lift the {thing}") for thing in ("crème", "cup"))
    assert (annotated.key, collected.key) == ("f477232584c797bf", "d6c1051ed6f5655a")
    assert (annotated.plan, annotated.subgoals) == ("descend, then grasp and lift", ["descend", "grasp and lift"])
    assert annotated.moves == ["move z-100 mm", "move z+100 mm, close gripper"]
    assert annotated.paths[0] == "(366,500) (370,500) (376,500) (379,500)"
    assert np.allclose([annotated.states[:, 2], annotated.grips], [[0.1, 0, 0.1], [-1, 1, 1]])
    assert np.allclose(annotated.images[:, 16, 16], [[200, 0, 0], [200, 80, 0], [200, 220, 0]], atol=4)
    assert (list(collected.foot), collected.cost, collected.moved.shape) == ([0, 0, 0.02], 0.5, (2, 3, 4))


def test_a_recorded_take_and_a_collected_shard(samples):
    recorded, shard = shards_in(samples / "pool")
    (recording,), (lesson,) = read_recordings(recorded), read_lessons(shard)
    assert (recording.instruction, lesson.takes[0].instruction) == ("lift the crème", "lift the cup")
    assert np.flatnonzero(~lesson.takes[0].expert).tolist() == [2]
    for take, red in ((recording, 200), (lesson.takes[0], 50)):
        assert (take.views, take.source, take.fps, take.cameras.shape) == (["wrist"], "robot", 10, (12, 3, 4))
        assert np.allclose(take.states[[0, 2, 7], 2], [0.1, 0.05, 0])
        assert np.allclose(take.actions[0], [0, 0, -0.5, 0, 0, 0, -1])
        assert [take.subgoals[index] for index in take.subtasks[3:5]] == ["descend", "grasp and lift"]
        assert np.allclose([take.images(n)[0, 0, 0] for n in range(12)], [[red, 20 * n, 0] for n in range(12)], atol=4)


def test_a_checkpoint_gives_the_actions_that_it_gave_when_it_was_saved(samples):
    stella, (take,) = Stella.load(samples / "checkpoint"), read_takes(samples / "pool/shard.safetensors")
    (shown,) = Pool.load(samples / "checkpoint/pool").exact("lift the cup")
    query = Query(list(take.images(3)), take.states[3], take.instruction, shown)
    expected = json.loads((samples / "actions.json").read_text())
    assert np.allclose(stella.act(query), expected, atol=1e-4)
    assert not np.allclose(stella.act(query._replace(images=list(take.images(11)))), expected, atol=1e-4)
    assert (stella.config.views, stella.config.chunk, type(stella.aligner)) == (["wrist"], 2, Aligner)


@pytest.mark.parametrize(
    "name", ["task.yaml", "robot.yaml", "robot.calibration.yaml", "perception.yaml", "recipe.yaml"]
)
def test_a_newer_file_is_told_from_one_with_a_wrong_key(written, name):
    with pytest.raises((lilo.InputError, StellaError), match=f"{name}: line 2: version: {NEWER}"):
        written.changed(name, "version: 1", "novelty: 3\nversion: 2")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("run.json", '\n "version": 1', '"version": 2', NEWER),
        ("episodes.jsonl", '"version":1,"suite"', '"version":2,"set"', NEWER),
        ("errors.jsonl", '"version":1', '"version":2', NEWER),
        ("run.json", "{", "[", "is damaged"),
    ],
)
def test_a_newer_or_damaged_run_is_refused(samples, tmp_path, name, old, new, message):
    path = shutil.copytree(samples / "run", tmp_path / "run") / name
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(lilo.InputError, match=message):
        lilo.report(path.parent)


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("model.safetensors", Stella.load),
        ("aligner.safetensors", Stella.load),
        ("pool/demonstrations.safetensors", lambda folder: list(Pool.load(folder / "pool"))),
    ],
)
def test_a_newer_part_of_a_checkpoint_is_refused(samples, tmp_path, name, load):
    shutil.copytree(samples / "checkpoint", tmp_path, dirs_exist_ok=True)
    stored = samples / "checkpoint" / name
    header = json.loads(safe_open(stored, "numpy").metadata()["stella"]) | {"version": 2}
    save_file(load_file(stored), tmp_path / name, {"stella": json.dumps(header)})
    with pytest.raises(StellaError, match=f"{name}: {NEWER}"):
        load(tmp_path)


def test_a_library_that_computes_something_else_is_caught_at_load(monkeypatch):
    attend = functional.scaled_dot_product_attention
    monkeypatch.setattr(functional, "scaled_dot_product_attention", lambda *given: attend(*given[:3]))  # with no mask
    with pytest.raises(StellaError, match="off what it did when it was saved"):
        Stella.load(SHIPPED)
