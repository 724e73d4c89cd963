"""An episode's video, drawn afterwards from its recorded states."""

from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from lilo.display import progress_bar
from lilo.world import fine_cameras, overview
from robots.libero.simulator import Simulator

_SIZE = (640, 480)
_STRIDE, _FRAME_RATE = 4, 15  # three times as fast as the robot


def write_video(simulator: Simulator, states: np.ndarray, path: Path, show: bool) -> None:
    """The simulator's fixtures must be where the episode had them."""
    cameras, view = fine_cameras(simulator), overview(simulator)
    frames = states[::-_STRIDE][::-1]
    with closing(imageio_ffmpeg.write_frames(path.resolve(), _SIZE, fps=_FRAME_RATE, quality=6)) as writer:
        writer.send(None)
        for state in progress_bar(frames, len(frames), "video", show):
            simulator.show(state)
            writer.send(cameras.picture(view, *_SIZE))
