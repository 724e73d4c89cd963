"""`lilo run` with a robot file."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import cast

import imageio_ffmpeg
import numpy as np

from lilo.interrupts import deferred_interrupt
from lilo.policies.loading import load_policy
from lilo.records import Episode, Trial
from lilo.reports.summary import summarise
from lilo.rigs.episode import play
from lilo.rigs.rig import Rig
from lilo.rigs.stages import scene_view
from lilo.runs.folder import RunFolder
from robots.drivers import RATE
from robots.interface import RobotFault
from stella.pictures import compress, decompress

_STRIDE, _SPEED_UP = 6, 3


def run(trial: Trial, folder: RunFolder | None, video: bool, show: bool) -> Episode:
    """A fault or Ctrl-C is raised only once the episode has been saved."""
    frames, ticks = list[np.ndarray](), 0

    def film(rig: Rig) -> None:
        nonlocal ticks
        if folder and video and ticks % _STRIDE == 0:
            frames.append(compress([scene_view(rig)]))
        ticks += 1

    episode, trajectory = play(trial, *load_policy(cast(str, trial.options.policy)), watch=film, show=show)
    with deferred_interrupt():
        if folder:
            folder.add(episode, trajectory)
            folder.write_summary(summarise([episode]))
    if folder and frames:
        _write_video(frames, folder.path / "video.mp4")
    if episode.interrupted:
        raise KeyboardInterrupt
    if episode.stopped:
        raise RobotFault(episode.stopped + (f" The episode is saved in {folder.path}." if folder else ""))
    return episode


def _write_video(frames: Sequence[np.ndarray], path: Path) -> None:
    size, rate = decompress(frames[0], 1).shape[2:0:-1], RATE / _STRIDE * _SPEED_UP
    with closing(imageio_ffmpeg.write_frames(path.resolve(), size, fps=rate, quality=5, macro_block_size=2)) as writer:
        writer.send(None)
        for frame in frames:
            writer.send(decompress(frame, 1)[0])
