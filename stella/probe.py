"""A model's answer to one made-up query, stored with its weights, to catch libraries that compute something else."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from accelerate.utils import send_to_device

from stella import files
from stella.errors import StellaError, reading
from stella.packing import Group, pack
from stella.states import STATE_SIZE

if TYPE_CHECKING:
    from stella.model import StellaVLA

PROBE_FILE = "probe.safetensors"
_EXACT, _ROUNDED = 1e-4, 0.2  # the shares of the answer's size that it may be off by: in fp32 on a CPU, and otherwise
_WORDS = "pick the bowl"


def write_probe(model: "StellaVLA", folder: Path) -> None:
    files.write(folder / PROBE_FILE, "probe", {"answer": _answer(model)}, {"exact": _is_exact(model)})


def check_probe(model: "StellaVLA", folder: Path) -> None:
    file, facts = files.read(folder / PROBE_FILE, "probe")
    with reading(folder / PROBE_FILE, "Restore the file."):
        expected, allowed = file.get_tensor("answer"), _EXACT if facts["exact"] and _is_exact(model) else _ROUNDED
    if not (off := np.linalg.norm(_answer(model) - expected) / np.linalg.norm(expected)) <= allowed:
        raise StellaError(
            f"The model in {folder} answers {off:.2%} off what it did when it was saved. Restore all of the folder's "
            "files, or install the versions of transformers and torch that it was saved with, unpatched."
        )


def _is_exact(model: "StellaVLA") -> bool:
    return all(each.dtype == torch.float32 and each.is_cpu for each in model.parameters())


@torch.no_grad()
def _answer(model: "StellaVLA") -> np.ndarray:
    config, prompter, training = model.config, model.prompter, model.training
    state = np.linspace(0.01, 0.08, STATE_SIZE + config.joints, dtype=np.float32)
    picture = (np.indices((*config.image_size, 3)).prod(axis=0) % 256).astype(np.uint8)
    text, features = prompter.template.live(state, _WORDS, False, True), prompter.features(state[None], None, "all")
    live = prompter.live(text, [picture] * len(config.views), features[0]).for_actions()
    batch = pack([Group(prompter.prefix(None, _WORDS, "all"), [live])], config.image_size)
    outputs, _ = model.eval()(send_to_device(batch, model.cells.device))
    model.train(training)
    return outputs[0].cpu().numpy()
