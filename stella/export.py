"""Writing takes as a LeRobotDataset v3.0, with each step's subtask."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from stella import files
from stella.demonstration import Take
from stella.errors import StellaError
from stella.extras import needs
from stella.sources.lerobot import ACTION, CAMERA, EXPERT, FULL_STATE, INFO_FILE, STATE
from stella.states import to_libero

with needs("lerobot"):
    import av
    import pyarrow as pa
    import pyarrow.parquet as pq

_PLACE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA, _VIDEO = f"data/{_PLACE}.parquet", f"videos/{{video_key}}/{_PLACE}.mp4"
_FILES_PER_CHUNK, _EPISODES_PER_FILE = 1000, 200
_CAMERAS = {"scene": "observation.images.image", "wrist": "observation.images.wrist_image"}
# lerobot reads the tasks with pandas, and expects the sentence as the index.
_TASK_INDEX = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": "task", "field_name": "task", "pandas_type": "unicode", "numpy_type": "object", "metadata": None}
    ],
    "pandas_version": "2.0.0",
}


def write_lerobot(takes: Sequence[Take], out: Path) -> Iterator[Take]:
    """Yields each take once it is written. They must all have actions."""
    files.refuse_existing(out)
    if len({_layout(take) for take in takes}) != 1:
        raise StellaError("A LeRobotDataset needs robot takes with the same cameras, rate, state and action sizes.")
    tasks = {task: index for index, task in enumerate(dict.fromkeys(take.instruction for take in takes))}
    fps, keys = round(takes[0].fps), [_CAMERAS[view] for view in takes[0].views]
    offsets = np.cumsum([0, *(len(take.states) for take in takes)]).tolist()
    columns = [_columns(take, n, offsets[n], tasks[take.instruction], fps) for n, take in enumerate(takes)]
    episodes = []
    with files.whole(out) as root:
        for first in range(0, len(takes), _EPISODES_PER_FILE):
            numbers = range(len(takes))[first : first + _EPISODES_PER_FILE]
            chunk, file = divmod(first // _EPISODES_PER_FILE, _FILES_PER_CHUNK)
            place = {"chunk_index": chunk, "file_index": file}
            _write_table(root / _DATA.format(**place), pa.concat_tables(_table(columns[n]) for n in numbers))
            for view, key in enumerate(keys):
                _write_video(root / _VIDEO.format(video_key=key, **place), [takes[n] for n in numbers], view, fps)
            for n in numbers:
                start, end = offsets[n : n + 2]
                times = {"from_timestamp": (start - offsets[first]) / fps, "to_timestamp": (end - offsets[first]) / fps}
                episodes.append(
                    {"episode_index": n, "tasks": [takes[n].instruction], "length": end - start}
                    | {"dataset_from_index": start, "dataset_to_index": end}
                    | {"meta/episodes/chunk_index": 0, "meta/episodes/file_index": 0}
                    | {f"data/{name}": value for name, value in place.items()}
                    | {f"videos/{key}/{name}": value for key in keys for name, value in (place | times).items()}
                )
                yield takes[n]
        _write_table(root / "meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(episodes))
        listing = pa.table({"task_index": list(tasks.values()), "task": list(tasks)})
        _write_table(root / "meta/tasks.parquet", listing.replace_schema_metadata({"pandas": json.dumps(_TASK_INDEX)}))
        (root / "meta/stats.json").write_text(json.dumps(_statistics(takes, columns, keys)))
        totals = {"total_episodes": len(takes), "total_frames": offsets[-1], "total_tasks": len(tasks)}
        info = {"codebase_version": "v3.0", "robot_type": None, "fps": fps, "splits": {"train": f"0:{len(takes)}"}}
        layout = {"chunks_size": _FILES_PER_CHUNK, "data_path": _DATA, "video_path": _VIDEO}
        features = {"features": _features(columns[0], keys, takes[0].images(0).shape[1:])}
        (root / INFO_FILE).write_text(json.dumps(info | totals | layout | features, indent=2))


def _layout(take: Take) -> tuple[Any, ...]:
    assert take.actions is not None
    sizes = take.images(0).shape, take.states.shape[1], take.actions.shape[1:]
    return *take.views, *sizes, take.fps, take.cameras is None


def _columns(take: Take, episode: int, offset: int, task: int, fps: int) -> dict[str, np.ndarray]:
    assert take.actions is not None and take.subtasks is not None
    steps = np.arange(len(take.states))
    return {
        STATE: to_libero(take.states),
        ACTION: take.actions,
        FULL_STATE: take.states,
        **({} if take.cameras is None else {CAMERA: take.cameras.reshape(-1, 12)}),
        EXPERT: np.ones(len(steps), bool) if take.expert is None else take.expert,
        "lilo.subtask": np.array(take.subgoals)[take.subtasks],
        "timestamp": (steps / fps).astype(np.float32),
        "frame_index": steps,
        "episode_index": np.full_like(steps, episode),
        "index": offset + steps,
        "task_index": np.full_like(steps, task),
    }


def _table(columns: dict[str, np.ndarray]) -> Any:
    return pa.table(
        {
            name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]) if values.ndim == 2 else values
            for name, values in columns.items()
        }
    )


def _features(columns: dict[str, np.ndarray], keys: list[str], picture: tuple[int, ...]) -> dict[str, Any]:
    video: dict[str, Any] = {"dtype": "video", "shape": picture, "names": ["height", "width", "channels"]}
    features = dict.fromkeys(keys, video)
    for name, values in columns.items():
        dtype = "string" if values.dtype.kind == "U" else values.dtype.name
        features[name] = {"dtype": dtype, "shape": values.shape[1:] or [1], "names": None}
    return features


def _statistics(takes: Sequence[Take], columns: list[dict[str, np.ndarray]], keys: list[str]) -> dict[str, Any]:
    """Those of the pictures come from a thinned middle frame of each take."""
    samples = {name: np.concatenate([each[name] for each in columns]) for name in (STATE, ACTION, FULL_STATE)}
    pixels = np.hstack([take.images(len(take.states) // 2)[:, ::8, ::8] for take in takes]) / 255
    samples |= {key: view.reshape(-1, 3, 1, 1) for key, view in zip(keys, pixels, strict=True)}
    return {
        name: {measure: getattr(values, measure)(axis=0).tolist() for measure in ("min", "max", "mean", "std")}
        | {f"q{share:02}": np.percentile(values, share, axis=0).tolist() for share in (1, 10, 50, 90, 99)}
        | {"count": [len(values)]}
        for name, values in samples.items()
    }


def _write_table(path: Path, table: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)


def _write_video(path: Path, takes: Sequence[Take], view: int, fps: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width = takes[0].images(0).shape[1:3]
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", fps, {"crf": "18", "g": "2"}, height=height, width=width)
        stream.codec_context.pix_fmt = "yuv444p" if height % 2 or width % 2 else "yuv420p"  # which needs even sides
        for take in takes:
            for step in range(len(take.states)):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(take.images(step)[view], format="rgb24")))
        container.mux(stream.encode())
