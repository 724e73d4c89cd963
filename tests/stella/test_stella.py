import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from scipy.spatial.transform import Rotation

from stella.dataset import Dataset
from stella.demonstration import Demonstration, Lesson, Take, compress, pack_state, read_lessons, write_lessons
from stella.encoding import headings, live_features, turn_actions
from stella.files import FormatError
from stella.inference import Stella
from stella.model import ModelConfig, StellaVLA
from stella.pool import Pool
from stella.training import Recipe, train

CONFIG = ModelConfig(vocabulary=["pick", "cup"], image_size=64)


def random_states(rng, count):
    poses = np.tile(np.eye(4), (count, 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = Rotation.random(count, rng).as_matrix(), rng.normal(0, 0.05, (count, 3))
    return np.array([pack_state(pose, rng.normal(0, 0.1, 6), *rng.uniform(0, 0.08, 2)) for pose in poses])


def random_lesson(seed, keyframes=3):
    rng = np.random.default_rng(seed)
    images, states = rng.integers(256, size=(12, 64, 64, 3), dtype=np.uint8), random_states(rng, 12)
    actions = np.tile(np.float32([0, 0, -0.5, 0, 0, 0, 1]), (12, 1))
    grips, jpeg = np.ones(keyframes), compress(images[:keyframes])
    demonstration = Demonstration("pick cup", random_states(rng, keyframes), grips, jpeg, np.zeros(3), 0.25)
    return Lesson(demonstration, [Take(images, states, actions, np.arange(12) != 5)])


@pytest.fixture
def data(tmp_path):
    write_lessons(tmp_path / "shard.safetensors", [random_lesson(seed, 3 + seed % 2) for seed in range(4)])
    return tmp_path


def test_lessons_come_back_as_they_were_written(data):
    read, written = read_lessons(data / "shard.safetensors")[1], random_lesson(1, 4)
    for ours, theirs in [(read.demonstration, written.demonstration), (read.takes[0], written.takes[0])]:
        assert all(np.array_equal(value, vars(theirs)[name]) for name, value in vars(ours).items())
    assert read.demonstration.images.shape == (4, 64, 64, 3)


def test_foreign_damaged_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "x.safetensors"
    for metadata, message in [({}, "not a lessons file"), ({"kind": "lessons", "version": 2}, "Upgrade")]:
        save_file({}, path, {"stella": json.dumps(metadata)})
        with pytest.raises(FormatError, match=message):
            read_lessons(path)
    path.write_bytes(b"cut off")
    with pytest.raises(FormatError, match="Cannot read"):
        read_lessons(path)


def test_a_chunk_is_known_only_up_to_a_disturbance_or_the_end():
    lesson = random_lesson(0)
    batch = Dataset([lesson], CONFIG).batch(1, 11, np.random.default_rng(0))
    assert sorted(batch.known[0].sum(dim=1).tolist()) == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6]


def test_offsets_and_actions_do_not_depend_on_the_frames_yaw():
    lesson, spin = random_lesson(0), Rotation.from_euler("z", 1.1).as_matrix()

    def spun(states):
        states = states.copy()
        states[:, 3:12] = (spin @ states[:, 3:12].reshape(-1, 3, 3)).reshape(-1, 9)
        for start in (0, 12, 15):
            states[:, start : start + 3] = states[:, start : start + 3] @ spin.T
        return states

    states, demonstration = lesson.takes[0].states, lesson.demonstration
    turned = live_features(spun(states), replace(demonstration, states=spun(demonstration.states)), 4)
    assert np.allclose(turned[:, 9:], live_features(states, demonstration, 4)[:, 9:], atol=1e-3)
    chunks, axes = np.random.default_rng(0).normal(size=(12, 8, 7)), headings(states)
    assert np.allclose(turn_actions(turn_actions(chunks, axes), axes.swapaxes(1, 2)), chunks, atol=1e-5)


@torch.no_grad()
def test_samples_that_share_a_prefix_act_as_they_would_alone_and_read_every_input():
    torch.manual_seed(0)
    model = StellaVLA(CONFIG)
    batch = Dataset([random_lesson(0), random_lesson(1, 4)], CONFIG).batch(4, 3, np.random.default_rng(1))
    together = model(model.embed_prefix(batch.demonstrations, ["pick cup"] * 4), batch.images, batch.features)

    def alone(group, sample, demonstration=None, instruction="pick cup", brightness=1):
        prefix = model.embed_prefix([demonstration or batch.demonstrations[group]], [instruction])
        index = (group, sample, None, None)
        return model(prefix, batch.images[index] * brightness, batch.features[index])[0, 0]

    for group, sample in np.ndindex(4, 3):
        assert torch.allclose(alone(group, sample), together[group, sample], atol=1e-4)
    for change in ({"demonstration": random_lesson(9).demonstration}, {"instruction": "cup"}, {"brightness": 0}):
        assert not torch.allclose(alone(0, 0, **change), together[0, 0], atol=1e-4)


def test_training_learns_and_a_killed_run_resumes_exactly(data):
    recipe = Recipe(steps=40, groups=2, samples=2, learning_rate=5e-3, save_every=10)
    whole = list(train(data, data / "whole", recipe))
    assert whole[-1].validation_loss < 0.5 * whole[0].loss

    list(islice(train(data, data / "killed", recipe), 14))
    with pytest.raises(FormatError, match="other steps"):
        next(train(data, data / "killed", replace(recipe, steps=41)))
    assert list(train(data, data / "killed", recipe)) == whole[10:]

    demonstration, take = Pool.load(data / "killed").retrieve("pick cup")[0], random_lesson(0).takes[0]
    chunk = Stella(data / "killed").act(take.images[0], take.states[0], "pick cup", demonstration)
    assert np.allclose(chunk[:6], take.actions[:6], atol=0.35)  # the data has no longer run of expert actions
