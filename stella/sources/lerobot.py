"""LeRobotDataset v2.1 and v3.0, read without the lerobot package, which needs another NumPy."""

import io
import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from stella.demonstration import Take
from stella.extras import needs
from stella.files import read_text
from stella.pictures import film
from stella.sources.video import frames_from
from stella.states import from_libero

INFO_FILE = "meta/info.json"
STATE, JOINTS, ACTION = "observation.state", "observation.joint_position", "action"
FULL_STATE, CAMERA, EXPERT = "lilo.state", "lilo.camera", "lilo.expert"  # in the sets that we write
_MAX_INDEX_BYTES = 256 << 20


def read_lerobot(root: Path) -> Iterator[Take]:
    with needs("lerobot"):
        import pyarrow.compute as pc
        import pyarrow.parquet as pq
    info = json.loads(read_text(root / INFO_FILE))
    listers = {"v2.1": _episodes_v2, "v3.0": _episodes_v3}
    if info["codebase_version"] not in listers:
        raise ValueError(f"it is version {info['codebase_version']}, not {' or '.join(listers)}")
    views, table_at = _views(info["features"]), lru_cache(maxsize=1)(pq.read_table)
    for episode in listers[info["codebase_version"]](root, info):
        table = table_at(root / _fill(info["data_path"], episode, "data"))
        rows = table.filter(pc.field("episode_index") == episode["episode_index"]).sort_by("frame_index")
        streams = [_pictures(root, info, episode, rows, key) for key in views.values()]
        states = _column(rows, FULL_STATE)
        if states is None:
            states = from_libero(_needed(rows, STATE, "state"), _column(rows, JOINTS))
        cameras, expert = _column(rows, CAMERA), _column(rows, EXPERT)
        yield Take(
            episode["tasks"][0],
            list(views),
            *film(zip(*streams, strict=True)),
            states,
            _needed(rows, ACTION, "actions"),
            None if expert is None else expert.ravel() > 0,
            None if cameras is None else cameras.reshape(-1, 3, 4),
            fps=info["fps"],
        )


def _episodes_v2(root: Path, info: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for line in filter(str.strip, read_text(root / "meta/episodes.jsonl", _MAX_INDEX_BYTES).split("\n")):
        episode = json.loads(line)
        yield episode | {"episode_chunk": episode["episode_index"] // info["chunks_size"]}


def _episodes_v3(root: Path, info: dict[str, Any]) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet as pq

    paths = sorted((root / "meta/episodes").glob("*/*.parquet"))
    if not paths:
        raise ValueError("meta/episodes is empty")
    for path in paths:
        yield from pq.read_table(path).to_pylist()


def _fill(template: str, episode: dict[str, Any], place: str, video_key: str = "") -> str:
    numbers = {name: episode.get(f"{place}/{name}") for name in ("chunk_index", "file_index")}
    return template.format_map(episode | numbers | {"video_key": video_key})


def _views(features: dict[str, Any]) -> dict[str, str]:
    """The first scene camera and the first wrist camera."""
    views: dict[str, str] = {}
    for key, feature in features.items():
        if feature["dtype"] in ("video", "image"):
            on_wrist = any(word in key.lower() for word in ("wrist", "hand", "image2"))
            views.setdefault("wrist" if on_wrist else "scene", key)
    if not views:
        raise ValueError("it has no camera")
    return dict(sorted(views.items()))


def _pictures(root: Path, info: dict[str, Any], episode: dict[str, Any], rows: Any, key: str) -> Iterator[np.ndarray]:
    if info["features"][key]["dtype"] == "image":
        files = (io.BytesIO(cell["bytes"]) for cell in rows[key].to_pylist())
        return (np.asarray(Image.open(file, formats=["PNG", "JPEG"]).convert("RGB")) for file in files)
    start = episode.get(f"videos/{key}/from_timestamp", 0) - 0.5 / info["fps"]
    return islice(frames_from(root / _fill(info["video_path"], episode, f"videos/{key}", key), start), len(rows))


def _column(rows: Any, name: str) -> np.ndarray | None:
    return np.array(rows[name].to_pylist(), np.float32) if name in rows.column_names else None


def _needed(rows: Any, name: str, openpi_name: str) -> np.ndarray:
    values = _column(rows, name if name in rows.column_names else openpi_name)
    if values is None:
        raise KeyError(name)
    return values
