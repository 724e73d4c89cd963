"""Run by the interpreter that has the real lerobot: it copies a data set frame by frame, through its own classes."""

import sys

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

source, copy, kind = sys.argv[1:]
ours = LeRobotDataset("local/ours", root=source, video_backend="pyav")
assert set(ours.meta.camera_keys) <= set(ours.meta.stats)
features = {key: dict(ours.features[key]) for key in ("observation.state", "action", *ours.meta.camera_keys)}
for key in ours.meta.camera_keys:
    features[key]["dtype"] = kind
theirs = LeRobotDataset.create("local/theirs", ours.fps, features=features, root=copy, use_videos=kind == "video")
for index in range(len(ours)):
    frame = ours[index]
    assert frame["lilo.subtask"]
    if index and frame["frame_index"] == 0:
        theirs.save_episode()
    row = {key: frame[key].numpy() for key in features}
    for key in ours.meta.camera_keys:
        row[key] = (255 * row[key].transpose(1, 2, 0)).round().astype(np.uint8)
    theirs.add_frame(row | {"task": frame["task"]})
theirs.save_episode()
theirs.finalize()
