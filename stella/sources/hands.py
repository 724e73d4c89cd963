"""Takes of a human hand, or of a robot retargeted from one: a video and a wrist track. They are context only."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat, PositiveFloat, TypeAdapter

from stella.demonstration import Take
from stella.errors import reading
from stella.files import read_text
from stella.pictures import film, projection
from stella.sources.video import frame_rate, frames_from
from stella.states import from_libero

TAKE_FILE = "take.json"
_COLUMNS = ("x", "y", "z", "rx", "ry", "rz", "opening")
_NUMBERS = TypeAdapter(dict[str, FiniteFloat])
_MAX_TRACK_BYTES = 64 << 20
_Row = tuple[float, float, float, float]


class _Camera(BaseModel, extra="forbid", allow_inf_nan=False):
    focal: tuple[PositiveFloat, PositiveFloat]  # in pixels
    centre: tuple[float, float]
    world_from_camera: tuple[_Row, _Row, _Row, _Row]


class _Description(BaseModel, extra="forbid"):
    version: Literal[1]
    instruction: str
    source: Literal["human", "xr"]
    video: str = "video.mp4"
    track: str = "wrist.csv"
    camera: _Camera | None = None


def read_hand_take(folder: Path) -> Iterator[Take]:
    about = _Description.model_validate_json(read_text(folder / TAKE_FILE))
    track = np.array(list(_read_track(folder / about.track))).reshape(-1, len(_COLUMNS))
    states = from_libero(np.column_stack([track, np.zeros(len(track))]))
    video, cameras = folder / about.video, None
    if lens := about.camera:
        size = np.array(next(frames_from(video)).shape[1::-1])
        camera = projection(np.array(lens.world_from_camera), lens.focal / size, lens.centre / size)
        cameras = np.tile(camera, (len(states), 1, 1))
    frames = film([frame] for frame in frames_from(video))
    yield Take(
        about.instruction, ["scene"], *frames, states, cameras=cameras, source=about.source, fps=frame_rate(video)
    )


def _read_track(path: Path) -> Iterator[list[float]]:
    text, header = read_text(path, _MAX_TRACK_BYTES).lower(), None
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    for number, row in enumerate(csv.reader(text.splitlines(), delimiter=separator), 1):
        cells = [cell.strip() for cell in row]
        if header and any(cells):
            with reading(f"line {number} of {path}", f"Give numbers such as 0.25 under a header {','.join(_COLUMNS)}."):
                if len(cells) != len(header):
                    raise ValueError(f"it has {len(cells)} cells, and the header has {len(header)}")
                named = dict(zip(header, cells, strict=True))
                numbers = _NUMBERS.validate_python({name: named[name] for name in _COLUMNS})
            yield list(numbers.values())
        elif any(cells):
            header = cells
