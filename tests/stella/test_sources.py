import io
import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import av
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from stella.annotation import annotate
from stella.dataset import robot_takes
from stella.errors import StellaError
from stella.export import write_lerobot
from stella.pictures import film
from stella.sources import read_recordings
from stella.states import to_libero
from stella.verbaliser import path_points


def assert_same(read, written):
    assert len(read) == len(written)
    for ours, theirs in zip(read, written, strict=True):
        assert (ours.instruction, ours.views) == (theirs.instruction, theirs.views)
        assert np.allclose(ours.states, theirs.states, atol=1e-6)
        assert np.array_equal(ours.actions, theirs.actions)
        for step in (0, 21, 40):  # the dot has moved from its last place in each of these
            assert abs(ours.images(step).mean(axis=-1) - theirs.images(step).mean(axis=-1)).max() < 80


def write_video(path, frames, rotation=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 20, height=len(frames[0]), width=frames[0].shape[1])
        stream.set_display_rotation(rotation)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def test_hdf5_pairs_each_observation_with_the_next_action_and_turns_the_pictures(raw):
    take = next(read_recordings(raw / "block_demo.hdf5"))
    with h5py.File(raw / "block_demo.hdf5") as file:
        stored = file["data/demo_0/obs/agentview_rgb"][0]
    assert abs(take.images(0)[0].astype(int) - stored[::-1, ::-1]).max() < 20
    assert np.allclose(0.1 * take.actions[:-1, :3], np.diff(take.states[:, :3], axis=0), atol=1e-6)


def test_what_we_write_for_lerobot_reads_back_across_files(lessons, tmp_path, monkeypatch):
    monkeypatch.setattr("stella.export._EPISODES_PER_FILE", 4)
    takes = [lesson.recording for lesson in lessons]
    list(write_lerobot(takes, tmp_path / "sét 1"))
    read = list(read_recordings(tmp_path))
    assert_same(read, takes)
    assert np.array_equal(read[5].cameras, takes[5].cameras)
    with pytest.raises(StellaError, match="already exists"):
        list(write_lerobot(takes, tmp_path / "sét 1"))


def test_pictures_with_odd_sides_are_written(lessons, tmp_path):
    take = lessons[0].recording
    frames, starts = film(take.images(step)[:, 1:, 3:] for step in range(41))
    odd = replace(take, frames=frames, starts=starts)
    list(write_lerobot([odd], tmp_path / "set"))
    assert_same(list(read_recordings(tmp_path)), [odd])


@pytest.mark.skipif("LEROBOT_PYTHON" not in os.environ, reason="needs lerobot: see docs/demonstrations.md")
@pytest.mark.parametrize("kind", ["video", "image"])
def test_the_real_lerobot_opens_ours_and_we_open_its(lessons, tmp_path, kind):
    takes = [lesson.recording for lesson in lessons[2:5]]
    list(write_lerobot(takes, tmp_path / "ours"))
    peer = [os.environ["LEROBOT_PYTHON"], "-I", Path(__file__).with_name("lerobot_peer.py")]
    subprocess.run([*peer, tmp_path / "ours", tmp_path / "its", kind], check=True)
    assert_same(list(read_recordings(tmp_path / "its")), takes)


def test_lerobot_v2_with_openpis_names_a_video_and_stored_pictures(lessons, tmp_path):
    takes = [lessons[0].recording, lessons[4].recording]
    for number, take in enumerate(takes):
        scene, wrist = zip(*map(take.images, range(41)), strict=True)
        write_video(tmp_path / f"videos/chunk-{number:03}/image/episode_{number:06}.mp4", scene)
        files = [io.BytesIO() for _ in wrist]
        for image, file in zip(wrist, files, strict=True):
            Image.fromarray(image).save(file, "PNG")
        columns = {"state": list(to_libero(take.states)), "actions": list(take.actions), "frame_index": range(41)}
        columns |= {"episode_index": [number] * 41, "wrist_image": [{"bytes": file.getvalue()} for file in files]}
        (tmp_path / f"data/chunk-{number:03}").mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / f"data/chunk-{number:03}/episode_{number:06}.parquet")
    info = {
        "codebase_version": "v2.1",
        "fps": 20,
        "chunks_size": 1,
        "data_path": "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
        "video_path": "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
        "features": {"wrist_image": {"dtype": "image"}, "image": {"dtype": "video"}},
    }
    (tmp_path / "meta").mkdir()
    (tmp_path / "meta/info.json").write_text(json.dumps(info))
    episodes = [{"episode_index": n, "tasks": [take.instruction], "length": 41} for n, take in enumerate(takes)]
    (tmp_path / "meta/episodes.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in episodes))
    assert_same(list(read_recordings(tmp_path)), takes)

    (tmp_path / "meta/info.json").write_text(json.dumps(info | {"codebase_version": "v4.0"}))
    with pytest.raises(StellaError, match=r"version v4\.0, not v2\.1 or v3\.0"):
        list(read_recordings(tmp_path))


@pytest.fixture
def hand_take(lessons, tmp_path):
    take, folder = lessons[0].recording, tmp_path / "hand take"
    write_video(folder / "video.mp4", [take.images(step)[0][:, ::-1].copy() for step in range(41)])
    rows = [", ".join(map(str, row)) for row in take.states[:, [0, 1, 2, 3, 4, 5, 12]]]
    text = "\r\n".join(["X, Y, Z, RX, RY, RZ, Opening", *rows, "", ""])  # as a spreadsheet saves it
    (folder / "wrist.csv").write_text(text, "utf-8-sig", newline="")
    pose = [[0, 0, -1, 1], [1, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 1]]
    camera = {"focal": [77.25, 77.25], "centre": [32, 32], "world_from_camera": pose}
    about = {"version": 1, "instruction": "put the block on the plate", "source": "human", "camera": camera}
    (folder / "take.json").write_text(json.dumps(about), "utf-8-sig")
    return folder


def test_a_hand_take_is_context_and_never_an_action_target(hand_take, lessons):
    lesson = annotate(next(read_recordings(hand_take)))
    assert (lesson.demonstration.source, robot_takes(lesson)) == ("human", [])
    assert lesson.demonstration.moves == lessons[0].demonstration.moves
    u, v = (64 * path_points(lesson.demonstration.paths[0])[0]).astype(int)
    assert lesson.demonstration.images[0][v, u].min() > 200


@pytest.mark.parametrize("separator", [b";", b"\t"])
def test_a_track_may_have_other_separators_and_empty_rows(hand_take, separator):
    before, track = list(read_recordings(hand_take)), hand_take / "wrist.csv"
    track.write_bytes((track.read_bytes() + b",,,,,,\r\n ").replace(b",", b" " + separator))
    assert_same(list(read_recordings(hand_take)), before)


def test_a_phone_held_upright_gives_upright_pictures(hand_take):
    upright = next(read_recordings(hand_take))
    write_video(hand_take / "video.mp4", [np.rot90(upright.images(step)[0]).copy() for step in range(41)], -90)
    assert_same(list(read_recordings(hand_take)), [upright])


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("wrist.csv", lambda data: data.replace(b"Opening", b"Width"), "missing 'opening'"),
        ("wrist.csv", lambda data: data.rstrip().rpartition(b"\n")[0], "41 pictures for 40 states"),
        ("wrist.csv", lambda data: data.replace(b"0.9,", b"900,"), "other units"),
        ("wrist.csv", lambda data: data.replace(b"\n0.0", b"\nNaN"), r"line 2 of .*wrist\.csv \(x: .* finite"),
        ("wrist.csv", lambda data: data.replace(b".", b","), "has 14 cells, and the header has 7"),
        ("wrist.csv", lambda data: data.decode().encode("utf-16"), "Save it as UTF-8"),
        ("take.json", lambda data: data.replace(b'"version": 1', b'"version": 2'), "version"),
        ("take.json", lambda data: data.replace(b"put the block on the plate", b""), "needs an instruction"),
        ("video.mp4", lambda data: data[:200], "Cannot use"),
    ],
)
def test_a_faulty_hand_take_is_explained(hand_take, name, change, message):
    (hand_take / name).write_bytes(change((hand_take / name).read_bytes()))
    with pytest.raises(StellaError, match=message):
        annotate(next(read_recordings(hand_take)))


def test_other_files_are_refused(raw, tmp_path):
    with pytest.raises(StellaError, match="holds no recordings"):
        read_recordings(tmp_path / "missing")
    with h5py.File(shutil.copy(raw / "cup_demo.hdf5", tmp_path / "cup.HDF5"), "a") as file:
        del file["data/demo_0/obs"]
    with pytest.raises(StellaError, match=r"Cannot use .*cup\.HDF5 .*obs"):
        list(read_recordings(tmp_path))
