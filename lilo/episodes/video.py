"""An episode's video, drawn afterwards from its recorded states."""

from bisect import bisect_right
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image, ImageDraw

from lilo.display import progress_bar
from lilo.episodes.world import fine_cameras, overview, world_for
from lilo.records import Attempt, Episode, Trajectory
from lilo.tasks.task import Task

_HEIGHT, _SCENE_WIDTH, _PANEL = 480, 640, 256
_STRIDE, _FRAME_RATE = 4, 15  # three times as fast as the robot
_LINE, _BACKGROUND = 22, (24, 26, 30)


def write_video(task: Task, episode: Episode, trajectory: Trajectory, path: Path, show: bool, masked: bool) -> None:
    """The scene, and beside it the wrist view and the demonstration that the policy was shown."""
    simulator, perception = world_for(task)
    simulator.reset(episode.seed)  # puts the fixtures, which are not part of the state, where they were
    cameras, view = fine_cameras(simulator), overview(simulator)
    steps, starts = range(len(trajectory.states))[::-_STRIDE][::-1], [attempt.start for attempt in episode.attempts]
    size = _SCENE_WIDTH + _PANEL, _HEIGHT
    with closing(imageio_ffmpeg.write_frames(path.resolve(), size, fps=_FRAME_RATE, quality=5)) as writer:
        writer.send(None)
        for step in progress_bar(steps, len(steps), "video", show):
            simulator.show(trajectory.states[step])
            frame = Image.new("RGB", size, _BACKGROUND)
            frame.paste(Image.fromarray(cameras.picture(view, _SCENE_WIDTH, _HEIGHT)))
            if episode.attempts:
                attempt = episode.attempts[max(0, bisect_right(starts, step) - 1)]
                named = {task.layout.owner(name) or "" for name in attempt.skill.split()[1:]}
                wrist = perception.wrist_view(named if masked else simulator.roots, _PANEL)
                _draw_panel(
                    frame, attempt, step, wrist, masked, trajectory.demonstrations.get(attempt.demonstration or "")
                )
            writer.send(np.asarray(frame))


def _draw_panel(
    frame: Image.Image, attempt: Attempt, step: int, wrist: np.ndarray, masked: bool, keyframes: np.ndarray | None
) -> None:
    draw = ImageDraw.Draw(frame)

    def write(x: int, y: int, text: str) -> None:
        draw.text((x + 6, y + 3), text, "white", font_size=14)

    stage = "reaching" if attempt.contact is None or step < attempt.contact else "interacting"
    draw.rectangle((0, 0, _SCENE_WIDTH, _LINE), _BACKGROUND)
    write(0, 0, f"{attempt.position + 1}. {attempt.skill}: {stage}")
    write(_SCENE_WIDTH, 0, "Masked wrist view" if masked else "Wrist view")
    frame.paste(Image.fromarray(wrist), (_SCENE_WIDTH, _LINE))
    write(_SCENE_WIDTH, _LINE + _PANEL, "No demonstration" if keyframes is None else "Demonstration")
    columns = 3 if keyframes is None or len(keyframes) <= 6 else 5
    side = _PANEL // columns
    for index, image in enumerate(() if keyframes is None else keyframes):
        corner = _SCENE_WIDTH + index % columns * side, 2 * _LINE + _PANEL + index // columns * side
        frame.paste(Image.fromarray(image).resize((side - 2, side - 2)), corner)
