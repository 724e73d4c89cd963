"""What perception sees, drawn over its cameras' pictures: a mask, axes and a confidence for each object."""

import colorsys

import numpy as np
from PIL import Image, ImageDraw

from perception.cameras import Frame
from perception.masks import NOTHING, Labels
from perception.poses import Array, invert
from perception.scene import Scene
from perception.sight import Sight

_HEIGHT, _COLUMNS = 576, 2
_AXIS = 0.06  # metres
_AXIS_COLOURS = "#ff3030", "#30e030", "#4080ff"


def overlay(sight: Sight) -> Image.Image:
    """A panel for each camera."""
    scene, frames = sight.scene(), sight.frames()
    panels = [_panel(name, frame, sight.labels(frame), scene) for name, frame in frames.items()]
    width = max(panel.width for panel in panels)
    sheet = Image.new("RGB", (width * min(len(panels), _COLUMNS), _HEIGHT * -(-len(panels) // _COLUMNS)))
    for index, panel in enumerate(panels):
        sheet.paste(panel, (width * (index % _COLUMNS), _HEIGHT * (index // _COLUMNS)))
    return sheet


def _panel(camera: str, frame: Frame, labels: Labels, scene: Scene) -> Image.Image:
    hues = [colorsys.hsv_to_rgb(0.618 * index % 1, 0.9, 255) for index in range(len(scene.bodies))]
    tinted = np.where(labels[..., None] == NOTHING, frame.colour, 0.6 * frame.colour + 0.4 * np.array(hues)[labels])
    scale = _HEIGHT / len(labels)
    panel = Image.fromarray(tinted.astype(np.uint8)).resize((round(scale * labels.shape[1]), _HEIGHT))
    pen, shown = ImageDraw.Draw(panel), np.unique(labels)
    for index, (name, body) in enumerate(scene.bodies.items()):
        ends = body.pose[:3, 3] + _AXIS * np.vstack([np.zeros(3), body.pose[:3, :3].T])
        if index in shown and (pixels := _projected(frame, ends)) is not None:
            origin, *tips = (scale * (pixels + 0.5)).tolist()
            for tip, colour in zip(tips, _AXIS_COLOURS, strict=True):
                pen.line([*origin, *tip], colour, 2)
            _write(pen, origin[0], origin[1] + 6, f"{name}\n{body.confidence:.2f}", 11, "ma")
    _write(pen, 8, 6, camera, 20, "la")
    return panel


def _projected(frame: Frame, points: Array) -> Array | None:
    pose, lens = invert(frame.world_from_camera), frame.lens
    local = points @ pose[:3, :3].T + pose[:3, 3]
    return local[:, :2] / local[:, 2:] * [lens.fx, lens.fy] + [lens.cx, lens.cy] if local[:, 2].min() > 0.01 else None


def _write(pen: ImageDraw.ImageDraw, x: float, y: float, text: str, size: int, anchor: str) -> None:
    pen.text((x, y), text, "white", anchor=anchor, align="center", font_size=size, stroke_width=1, stroke_fill="black")
