import json
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file

from stella.annotation import annotate, grow_pool
from stella.chat import EndpointChat
from stella.demonstration import Lesson
from stella.errors import StellaError
from stella.lessons import read_lessons, shards_in, write_lessons
from stella.local_chat import LocalChat
from stella.pictures import projection
from stella.pool import Pool
from stella.segments import agreement, by_events
from stella.sheet import CAPTION, CELL, PATH_COLOUR, contact_sheet
from stella.sources import read_recordings
from stella.states import from_libero, grips_of
from stella.verbaliser import path_points, verbalise
from stella.vlm_segments import VlmSegmenter

SUBGOALS = ["descend", "grasp and lift", "move", "lower", "release and withdraw"]


def test_a_pick_and_place_is_cut_at_its_events_and_corners(lessons):
    demonstration, take = lessons[0].demonstration, lessons[0].recording
    assert demonstration.subgoals == SUBGOALS
    assert demonstration.plan.startswith("descend, then grasp and lift")
    assert demonstration.moves[1] == "move z+150 mm, close gripper"
    assert [take.subgoals[take.subtasks[step]] for step in (0, 8, 20, 26, 40)] == SUBGOALS
    assert demonstration.images.shape == (6, 64, 64, 3)


def test_the_verbaliser_words_what_was_measured():
    rows = np.array([[0, 0, 1, 0, 0, 0, 0.04, -0.04], [0.1, 0, 1, 0, 0, 0, 0, 0], [0.1004, -0.02, 1, 0, 0, 0.5, 0, 0]])
    states = from_libero(rows)
    cameras = np.tile(projection(np.eye(4), (1, 2), (0.5, 0.5)), (3, 1, 1))
    assert verbalise(states, np.array([-1, 1, 1]), cameras, 0, 2) == (
        "move x+100 y-20 mm, turn z+29 deg, close gripper",
        "(500,500) (600,500) (600,500) (600,460)",
    )
    assert verbalise(states, np.ones(3), None, 1, 1) == ("stay", "")
    assert verbalise(states, np.ones(3), -cameras, 0, 2).path == ""  # behind the camera


def test_finger_noise_is_not_a_grasp_but_closing_on_something_wide_is():
    rows = np.zeros((30, 8))
    rows[:, 6] = np.r_[[0.08] * 10, [0.066] * 10, [0.08] * 10] + np.random.default_rng(0).uniform(-4e-4, 4e-4, 30)
    assert grips_of(from_libero(rows)).tolist() == [-1] * 9 + [1] * 10 + [-1] * 11


@settings(max_examples=40)
@given(seed=st.integers(0, 999), steps=st.integers(2, 120), most=st.integers(2, 10))
def test_any_take_gets_rising_keyframes_from_end_to_end_within_the_limit(lessons, seed, steps, most):
    rng = np.random.default_rng(seed)
    rows = np.column_stack([rng.normal(0, 0.03, (steps, 6)).cumsum(0), rng.uniform(0, 0.08, steps), np.zeros(steps)])
    keyframes, subgoals, _ = by_events(replace(lessons[0].recording, states=from_libero(rows)), most)
    assert (keyframes[0], keyframes[-1]) == (0, steps - 1)
    assert min(np.diff(keyframes)) > 0
    assert len(subgoals) + 1 == len(keyframes) <= most


def test_a_path_starts_on_the_gripper_and_is_drawn_on_the_sheet(lessons):
    demonstration = lessons[0].demonstration
    sheet = np.asarray(contact_sheet([demonstration]))
    for column, (image, path) in enumerate(zip(demonstration.images, demonstration.paths, strict=False)):
        start, *_, end = path_points(path)
        assert image[int(64 * start[1]), int(64 * start[0])].min() > 200
        assert tuple(sheet[CAPTION + int(CELL * end[1]), int(CELL * (column + end[0]))]) == PATH_COLOUR


def test_a_pool_grows_without_repeats_and_keeps_what_came_before_a_fault(raw, tmp_path):
    takes = list(read_recordings(raw))
    broken = replace(takes[2], actions=takes[2].actions * np.nan)
    with pytest.raises(StellaError, match="actions that are not finite"):
        list(grow_pool(tmp_path, [*takes[:2], broken]))
    assert [outcome for _, outcome in grow_pool(tmp_path, takes)] == ["known"] * 2 + ["added"] * 4
    assert len(shards_in(tmp_path)) == len(list(Pool.load(tmp_path))) == 6
    with pytest.raises(StellaError, match="this human take as a robot take"):
        list(grow_pool(tmp_path, [replace(takes[0], source="human")]))


def test_lessons_come_back_as_they_were_written(lessons, tmp_path):
    written = Lesson(lessons[0].demonstration, [replace(lessons[1].recording, expert=np.arange(41) != 5)])
    write_lessons(tmp_path / "shard.safetensors", [lessons[2], written])
    read = read_lessons(tmp_path / "shard.safetensors")[1]
    assert (read.recording, read.demonstration.key) == (None, written.demonstration.key)
    assert np.array_equal(read.takes[0].images(40), written.takes[0].images(40))
    for name in {field.name for field in fields(read.takes[0])} - {"frames"}:
        assert np.array_equal(getattr(read.takes[0], name), getattr(written.takes[0], name))


def test_foreign_damaged_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "x.safetensors"
    for metadata, message in [({}, "not a lessons file"), ({"kind": "lessons", "version": 2}, "Upgrade")]:
        save_file({}, path, {"stella": json.dumps(metadata)})
        with pytest.raises(StellaError, match=message):
            Pool.load(tmp_path)
    path.write_bytes(b"cut off")
    with pytest.raises(StellaError, match="Cannot read"):
        Pool.load(tmp_path)


def test_a_vlms_wrong_answer_is_sent_back_once(lessons, chat_server):
    segmenter = VlmSegmenter(EndpointChat("seer", chat_server.url))
    chat_server.say('{"plan": "Move it.", "subgoals": {"3": "reach the block"}}')
    chat_server.say(
        '{"plan": "Move it.", "subgoals": {"2": "reach the block", "3": "reach the block", "16": "set it"}}'
    )
    lesson = annotate(lessons[0].recording, segmenter)
    assert (lesson.demonstration.plan, lesson.demonstration.subgoals) == ("Move it.", ["reach the block", "set it"])
    assert lesson.recording.subtasks.tolist() == [0] * 5 + [1] * 36
    assert segmenter.agreements == [pytest.approx(2 / 5)]
    first, _, complaint = chat_server.requests[1][1]["messages"]
    assert first["content"][0]["image_url"]["url"].startswith("data:image/png")
    assert "exactly 16" in complaint["content"]


@pytest.mark.parametrize("subgoals", ["[", "{}", '{"16": " "}', '{"1": "a", "16": "b"}', '{"16": "a", "17": "b"}'])
def test_a_second_wrong_answer_is_an_error(lessons, chat_server, subgoals):
    for _ in range(2):
        chat_server.say(f'{{"plan": "Move it.", "subgoals": {subgoals}}}')
    with pytest.raises(StellaError, match="the VLM's answer"):
        annotate(lessons[0].recording, VlmSegmenter(EndpointChat("seer", chat_server.url)))


def test_a_real_vlm_segments_a_take(lessons):
    segmenter = VlmSegmenter(LocalChat("HuggingFaceTB/SmolVLM2-256M-Video-Instruct"))
    demonstration = annotate(lessons[0].recording, segmenter).demonstration
    assert demonstration.plan
    assert np.array_equal(demonstration.states[[0, -1]], lessons[0].recording.states[[0, -1]])


def test_agreement_matches_each_keyframe_once():
    assert agreement([0, 10, 20, 30], [0, 11, 19, 30], 1) == 1
    assert agreement([0, 10, 11, 30], [0, 10, 30], 1) == pytest.approx(2 / 3)
    assert agreement([0, 30], [0, 10, 30], 1) == 0
