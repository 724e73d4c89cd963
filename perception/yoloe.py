"""YOLOE as the detector, through the `ultralytics` package (AGPL-3.0), which is imported only here."""

import os
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import PIL.Image

from perception.backends import Detection
from perception.errors import PerceptionError
from perception.jit import CACHE
from perception.looks import Look
from stella.extras import needs

Examples = tuple[Path, Mapping[str, Sequence[float]]]  # a picture, and for each kind a box: left, top, right, bottom

_ENVIRONMENT = {
    "YOLO_OFFLINE": "true",  # no usage reports or update checks
    "YOLO_AUTOINSTALL": "false",
    "YOLO_VERBOSE": "false",
    "YOLO_CONFIG_DIR": str(CACHE),  # the user's own settings are neither read nor changed
    "ULTRALYTICS_SAFE_LOAD": "true",  # a weights file cannot run code
}


class Yoloe:
    """Implements `Detector`. It is prompted by each kind's `words`, saved `embeddings` of those, or `examples`."""

    def __init__(
        self,
        weights: Path,
        words: Mapping[str, str],
        embeddings: Path | None,
        examples: Examples | None,
        threshold: float,
    ) -> None:
        self._words = words
        self._options = {"conf": threshold, "retina_masks": True, "nms": False, "verbose": False}  # NMS only if it must
        self._detections: WeakKeyDictionary[Look, list[Detection]] = WeakKeyDictionary()
        self._kinds: list[str | None] = []  # by YOLOE's class
        self._fixed = bool(embeddings or examples)
        model_class = _import_yoloe()
        try:
            self._model = model_class(weights)
            if embeddings:
                self._model.load_prompt_embeddings(embeddings)
        except (AssertionError, EOFError, OSError, TypeError, ValueError) as error:
            files = f"{weights} with {embeddings}" if embeddings else weights
            raise PerceptionError(f"YOLOE cannot load {files}: {error}") from error
        if self._model.task != "segment":
            raise PerceptionError(f"{weights} gives no masks. Use YOLOE weights whose name ends in -seg.pt.")
        if embeddings:
            kinds = {text: kind for kind, text in words.items()}
            self._kinds = [kinds.get(text) for text in self._model.names.values()]
        if examples:
            self._show(*examples)

    def detect(self, look: Look, kinds: Collection[str]) -> list[Detection]:
        if look not in self._detections:
            self._prompt(kinds)
            self._detections[look] = [each for camera in look.views for each in self._detect_in(look, camera)]
        return self._detections[look]

    def _detect_in(self, look: Look, camera: str) -> list[Detection]:
        (result,) = self._model.predict(np.ascontiguousarray(look.frames[camera].colour[..., ::-1]), **self._options)
        if result.masks is None:
            return []
        masks, kinds = result.masks.data.cpu().numpy() > 0, (self._kinds[int(number)] for number in result.boxes.cls)
        return [Detection(look.points_in(camera, mask), kind) for mask, kind in zip(masks, kinds, strict=True) if kind]

    def _prompt(self, kinds: Collection[str]) -> None:
        if not (missing := [kind for kind in kinds if kind not in self._kinds]):
            return
        if self._fixed:
            raise PerceptionError(f"YOLOE has no prompt for {', '.join(missing)}. Add to its examples or embeddings.")
        try:
            self._model.set_classes([self._words[kind] for kind in kinds])
        except ImportError as error:
            remedy = "Install Ultralytics' CLIP package, or give `embeddings` or `examples`: see docs/perception.md."
            raise PerceptionError(f"YOLOE cannot read words ({error}). {remedy}") from error
        self._kinds = list(kinds)

    def _show(self, path: Path, boxes: Mapping[str, Sequence[float]]) -> None:
        try:
            picture = PIL.Image.open(path).convert("RGB")
        except (OSError, PIL.Image.DecompressionBombError) as error:
            raise PerceptionError(f"{path} is not a picture that can be read. Save it as PNG or JPEG.") from error
        for kind, (left, top, right, bottom) in boxes.items():
            if not (left < right <= picture.width and top < bottom <= picture.height):
                remedy = f"Give [left, top, right, bottom] within {picture.width} by {picture.height} pixels."
                raise PerceptionError(f"The example of {kind} is not a box in {path}. {remedy}")
        prompts = {"bboxes": np.array(list(boxes.values())), "cls": np.arange(len(boxes))}
        self._model.predict(picture, visual_prompts=prompts, refer_image=picture, **self._options)  # they persist
        self._kinds = list(boxes)


def _import_yoloe() -> Any:
    if "ultralytics" in sys.modules and any(os.environ.get(key) != value for key, value in _ENVIRONMENT.items()):
        raise PerceptionError("ultralytics was imported with its usage reports on. Import it after lilo has started.")
    os.environ.update(_ENVIRONMENT)
    with needs("yoloe", PerceptionError):
        import ultralytics
    ultralytics.settings.update({"sync": False})
    return ultralytics.YOLOE
