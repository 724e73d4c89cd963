"""The demonstration packs and action statistics that StellaVLA's authors released."""

import json
import tarfile
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from PIL import Image

from stella.config import Statistics
from stella.demonstration import MAX_KEYFRAMES, Demonstration
from stella.errors import reading
from stella.files import read_text
from stella.pictures import compress

REMEDY = "Give the `libero` or `vla-arena` folder of the release, complete."
_MAX_MEMBER_BYTES = 256 << 20


def read_statistics(path: Path, one_is_open: bool) -> Statistics:
    """The gripper's output is cut at 0.5, and means the opposite in the two checkpoints."""
    with reading(path, REMEDY):
        (dataset,) = json.loads(read_text(path)).values()
        low, high = (np.array(dataset["action"][end], float) for end in ("min", "max"))
        mask = dataset["action"].get("mask", True)
        centre, scale = np.where(mask, (low + high) / 2, 0), np.where(mask, (high - low) / 2, 1)
        centre[6], scale[6] = (1, -2) if one_is_open else (-1, 2)
        return Statistics(centre=centre.tolist(), scale=np.where(scale, scale, 1e-9).tolist())


def read_pack(path: Path) -> tuple[list[Demonstration], bool]:
    """Its demonstrations, with their texts untouched, and whether it is LIBERO's. Nothing is unpacked to disk."""
    with reading(path, REMEDY), tarfile.open(path) as archive:
        members = {PurePosixPath(member.name): member for member in archive if member.isfile()}
        manifest_path = min((name for name in members if name.name == "manifest.json"), default=PurePosixPath())

        def open_member(name: str) -> IO[bytes]:
            member = members[manifest_path.parent / name]
            file = archive.extractfile(member)
            if file is None or member.size > _MAX_MEMBER_BYTES:
                raise ValueError(f"{name} is over {_MAX_MEMBER_BYTES:,} bytes")
            return file

        manifest = json.load(open_member("manifest.json"))
        libero = "payloads" in manifest
        cells = [] if libero else manifest["cells"].values()
        payloads = manifest["payloads"].values() if libero else [each for cell in cells for each in cell["demos"]]
        demonstrations = []
        for payload in payloads:
            frames = [Image.open(open_member(name), formats=["PNG"]).convert("RGB") for name in payload["frames"]]
            demonstrations.append(_demonstration(payload, [np.asarray(frame) for frame in frames]))
        if not demonstrations:
            raise ValueError("it holds no demonstration")
        return demonstrations, libero


def _demonstration(payload: dict[str, Any], frames: list[np.ndarray]) -> Demonstration:
    instruction, count = payload["demo_instruction"], len(frames)
    if not 0 < count <= MAX_KEYFRAMES or len(payload["demo_frame_states"]) != count:
        raise ValueError(f"{instruction!r} needs 1 to {MAX_KEYFRAMES} frames, and a state for each")
    texts = {
        "initial_state": "demo_initial_state",
        "final_state": "demo_final_state",
        "summary": "demo_subtask_summary",
    }
    wording = {ours: payload.get(theirs) or "" for ours, theirs in texts.items()}
    return Demonstration(
        instruction,
        np.zeros((count, 0), np.float32),
        np.zeros(count, np.float32),
        compress(frames, "PNG", compress_level=1),
        payload.get("demo_task_plan") or "",
        wording=wording | {"states": payload["demo_frame_states"]},
    )
