"""Importing a checkpoint that StellaVLA's authors released."""

import pickle
import re
from pathlib import Path
from typing import Any

import torch
from omegaconf import OmegaConf

from stella import files
from stella.building import configure, describe_backbone
from stella.config import Design
from stella.errors import StellaError, reading
from stella.inference import Stella
from stella.model import StellaVLA
from stella.pool import POOL_FOLDER, Pool
from stella.release_data import REMEDY, read_pack, read_statistics
from stella.server import warm_up

_NAMES = {  # how our parameters' names begin, and how theirs do
    r"backbone\.": "qwen_vl_interface.model.",
    r"head\.enter\.0": "action_model.model.layer_norm1",
    r"head\.enter\.1": "action_model.model.fc1",
    r"head\.blocks\.(\d)": r"action_model.model.mlp_resnet_blocks.\1.ffn",
    r"head\.leave\.0": "action_model.model.layer_norm2",
    r"head\.leave\.1": "action_model.model.fc2",
}
_THEIR_GRID = 28  # their loader rounds a picture's sides to this, before the processor resizes it back


def import_release(folder: Path, out: Path, backbone: str, template: Path | None = None) -> None:
    """`backbone` gives the tokenizer and the layer sizes. With no template, the result is only good for fine-tuning."""
    files.refuse_existing(out)
    demonstrations, libero = read_pack(folder / "demo/demo_pack.tar")
    statistics = read_statistics(folder / "dataset_statistics.json", one_is_open=libero)
    qwen, tokenizer = describe_backbone(backbone)
    with reading(folder / "config.yaml", REMEDY):
        settings: Any = OmegaConf.create(files.read_text(folder / "config.yaml"))
        head = settings.framework.action_model
        height, width = OmegaConf.select(settings, "datasets.vla_data.image_size") or (256, 256)
        size = height, width
        design = Design(
            numbers="text",
            template=files.read_text(template) if template else "",
            views=["scene", "wrist"] if settings.framework.get("include_wrist_image") else ["scene"],
            image_size=size,
            actions="end_effector",
            chunk=head.past_action_window_size + 1 + head.future_action_window_size,
            read_out="before_norm",
            qwen=qwen,
        )
        config = configure(
            design,
            action_size=head.action_dim,
            statistics=statistics,
            binary_gripper=True,
            resize_through=[size, [_THEIR_GRID * round(side / _THEIR_GRID) for side in size]],
            needs_tuning=template is None,
        )
    with reading(folder / "checkpoints", REMEDY):
        weights = _read_weights(folder / "checkpoints")
        dtype = weights["qwen_vl_interface.model.model.language_model.embed_tokens.weight"].dtype
        model = StellaVLA.with_weights(config, tokenizer, lambda name: weights[_their_name(name)], dtype)
    pool = Pool(demonstrations)
    if template:
        warm_up(Stella(model), pool)
    with files.whole(out) as partial:
        pool.save(partial / POOL_FOLDER)
        model.save(partial)


def _read_weights(folder: Path) -> dict[str, torch.Tensor]:
    paths = list(folder.glob("*.pt"))
    if len(paths) != 1:
        raise ValueError(f"it holds {len(paths)} .pt files, not one")
    try:
        return torch.load(paths[0], map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise StellaError(f"{paths[0]} holds more than tensors, and loading it could run code. {REMEDY}") from None


def _their_name(name: str) -> str:
    return next(re.sub(ours, theirs, name, count=1) for ours, theirs in _NAMES.items() if re.match(ours, name))
