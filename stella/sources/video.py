"""Frames from video files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stella.extras import needs


def frame_rate(path: Path) -> float:
    with needs("video"):
        import av
    with path.open("rb") as file, av.open(file, "r") as container:
        return float(container.streams.video[0].average_rate or 0)


def frames_from(path: Path, start: float = -np.inf) -> Iterator[np.ndarray]:
    """The RGB frames that come no earlier than `start` seconds, turned upright as a player turns a phone's video."""
    with needs("video"):
        import av
    with path.open("rb") as file, av.open(file, "r") as container:
        if start > 0:
            container.seek(int(start * av.time_base))
        for frame in container.decode(video=0):
            if frame.time is None or frame.time >= start:  # a bare stream has no times
                yield np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
