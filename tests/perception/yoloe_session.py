"""Drives the real ultralytics package in a process of its own, with an untrained YOLOE, and prints what happened."""

import json
import socket
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import torch

from lilo.episodes.perception_file import read_perception
from lilo.episodes.senses import back_ends
from perception import yoloe
from perception.boxes import NO_BOXES
from perception.cameras import Frame, Lens
from perception.errors import PerceptionError
from perception.looks import Look
from perception.models import Workspace
from perception.posture import Posture

reached_out = []
socket.getaddrinfo = socket.socket.connect = lambda *arguments: reached_out.append(repr(arguments))
launch = subprocess.Popen.__init__
subprocess.Popen.__init__ = lambda self, command, *rest, **options: (
    reached_out.append(repr(command)) if "install" in repr(command) else launch(self, command, *rest, **options)
)


def look():
    """At an orange wall, a metre away."""
    colour = np.random.default_rng(0).integers([200, 100, 0], [255, 150, 50], (90, 160, 3), np.uint8)
    frame = Frame(colour, np.ones((90, 160), np.float32), Lens(100, 100, 80, 45), np.eye(4), 0)
    posture = Posture(0, NO_BOXES, NO_BOXES, (NO_BOXES, NO_BOXES), np.eye(4), 0, False)
    return Look({"front": frame}, posture, Workspace(0, NO_BOXES, np.full(3, -2.0), np.full(3, 2.0)), 0.002)


def detector(settings):
    Path("eyes.yaml").write_text(f"version: 1\ndetector: yoloe\nyoloe: {{threshold: 1.0e-9, {settings}}}")
    return back_ends(read_perception("eyes.yaml"))[0]


def outcome(settings, kinds=("butter", "plate")):
    try:
        detections = (found := detector(settings)).detect(seen := look(), kinds)
    except PerceptionError as error:
        return str(error)
    return {
        "kinds": sorted({each.kind for each in detections}),
        "points": max(len(each.points) for each in detections),
        "once": found.detect(seen, kinds) is detections,
        "red_last": bool(np.argmax(found._model.predictor.batch[1][0].mean(axis=(0, 1))) == 2),
    }


class Harmful:
    def __reduce__(self):
        return Path("ran").touch, ()


torch.manual_seed(0)
untrained = yoloe._import_yoloe()("yoloe-26n-seg.yaml")
untrained.ckpt = {}
for layer in untrained.model.modules():  # or an untrained network's signal dies out before it gives any mask
    if isinstance(layer, torch.nn.BatchNorm2d):
        layer.bias.data.normal_(0, 0.5)
untrained.save("yoloe-26n-seg.pt")
untrained.set_classes(["a stick of butter", "plate"], torch.nn.functional.normalize(torch.randn(1, 2, 512), dim=-1))
untrained.save_prompt_embeddings("words.npz")
PIL.Image.fromarray(look().frames["front"].colour).save("example.png")
torch.save({"model": Harmful()}, "harmful.pt")

WEIGHTS = "weights: yoloe-26n-seg.pt"
WORDS = f"{WEIGHTS}, prompts: {{butter: a stick of butter}}"
SHOWN = f"{WEIGHTS}, examples: {{picture: example.png, boxes: {{plate: [10, 10, 60, 60], butter: [80, 20, %d, 70]}}}}"
report = {
    "embeddings": outcome(f"{WORDS}, embeddings: words.npz"),
    "no prompt": outcome(f"{WORDS}, embeddings: words.npz", ["milk"]),
    "examples": outcome(SHOWN % 150),
    "bad box": outcome(SHOWN % 500),
    "no text encoder": outcome(WEIGHTS),
    "harmful": outcome("weights: harmful.pt"),
}
encoded = []
type(untrained).get_text_pe = lambda self, texts: encoded.extend(texts) or untrained.model.pe
report |= {"words": outcome(WORDS), "encoded": encoded, "reached out": reached_out}

from ultralytics.utils.events import events  # noqa: E402

print(json.dumps(report | {"reports usage": bool(events.enabled)}))
