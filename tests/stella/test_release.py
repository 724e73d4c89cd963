"""The importer, on a small random checkpoint in the released layout. The prompt's words here are made up."""

import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from torch.nn import functional

from stella.errors import StellaError
from stella.inference import Stella
from stella.pool import Pool
from stella.query import Query
from stella.recipe import Recipe
from stella.release import import_release
from stella.states import from_libero
from stella.training import train

TEMPLATE = """\
{% set image = "<|vision_start|>" ~ picture ~ "<|vision_end|>" %}
{% macro prefix(demo, instruction) %}<|im_start|>user
{% if demo %}{{ demo.instruction }}|{{ demo.plan }}|{{ demo.initial_state }}|{{ demo.final_state }}|
{%- for keyframe in demo.keyframes %}{{ image }}{{ loop.index }}:{{ keyframe.state }}{% endfor %}{{ demo.summary }}
{%- endif %}
{%- endmacro %}
{% macro live(views, state, instruction, has_demo, has_path) %}
{{ image * 2 }}{{ state.position }}{{ state.rotation }}{{ ((state.opening - 0.005) / 0.00075) | round | int }}
{{ instruction }} go
{{ actions }}<|im_end|>
{% endmacro %}
"""
IMAGE = "<|vision_start|>" + 64 * "<|image_pad|>" + "<|vision_end|>"
PROMPT = (
    f"<|im_start|>user\nlift the lid|the plan|from here|to there|{IMAGE}1:one{IMAGE}2:two, the rows"
    f"{IMAGE}{IMAGE}[100, -200, 1000][183, 0, -6]60\nlift the lid go\n{8 * '🔍'}<|im_end|>\n"
)
STATE = np.array([[0.1, -0.2, 1, 3.2, 0, -0.1, 0.025, -0.025]])  # a turn past 180 degrees, which must not be flipped
PICTURES = np.random.default_rng(0).integers(256, size=(4, 256, 256, 3), dtype=np.uint8)
LOW, HIGH = -np.arange(1, 8) / 10, np.arange(2, 9) / 10
HEAD = {"layer_norm1": [32], "fc1": [64, 32], "layer_norm2": [64], "fc2": [7, 64]}
HEAD |= {f"mlp_resnet_blocks.{block}.ffn.{n}": [64] * (n + 1) for block in (0, 1) for n in (0, 1)}


def write_release(folder, backbone, libero=True):
    torch.manual_seed(1)
    qwen = transformers.Qwen3VLForConditionalGeneration.from_pretrained(backbone)
    head = {f"{name}.weight": 0.1 * torch.randn(shape) + (len(shape) == 1) for name, shape in HEAD.items()}
    head |= {f"{name}.bias": 0.1 * torch.randn(shape[0]) for name, shape in HEAD.items()}
    head["fc2.bias"][6] += 0.5
    state = {f"qwen_vl_interface.model.{name}": tensor for name, tensor in qwen.state_dict().items()}
    state |= {f"action_model.model.{name}": tensor for name, tensor in head.items()} | {"left_over": torch.zeros(1)}
    for name in ("checkpoints", "demo"):
        (folder / name).mkdir(parents=True)
    torch.save(state, folder / "checkpoints/steps_30000_pytorch_model.pt")
    (folder / "config.yaml").write_text(
        "size: [256, 256]\ndatasets: {vla_data: {image_size: '${size}'}}\nframework:\n  include_wrist_image: true\n"
        "  action_model: {action_dim: 7, past_action_window_size: 0, future_action_window_size: 7}\n"
    )
    action = {"min": LOW.tolist(), "max": HIGH.tolist(), "q01": [0] * 7, "q99": [1] * 7, "mask": [True] * 6 + [False]}
    (folder / "dataset_statistics.json").write_text(json.dumps({"franka": {"action": action}}))
    texts = {"instruction": "lift the lid", "task_plan": "the plan", "subtask_summary": ", the rows"}
    texts |= {"initial_state": "from here", "final_state": "to there", "frame_states": ["one", "two"]}
    payload = {f"demo_{name}": text for name, text in texts.items()} | {"frames": ["f/0.png", "f/1.png"]}
    manifest = {"payloads": {"libero_10#3": payload}} if libero else {"cells": {"a|L0|t0": {"demos": [payload]}}}
    members = {
        "manifest.json": io.BytesIO(json.dumps(manifest).encode()),
        "f/0.png": io.BytesIO(),
        "f/1.png": io.BytesIO(),
    }
    for number in (0, 1):
        Image.fromarray(PICTURES[number]).save(members[f"f/{number}.png"], "PNG")
    with tarfile.open(folder / "demo/demo_pack.tar", "w") as archive:
        for name, file in members.items():
            member = tarfile.TarInfo(f"pack/{name}")
            member.size = len(file.getvalue())
            archive.addfile(member, io.BytesIO(file.getvalue()))
    (folder / "prompt.jinja").write_text(TEMPLATE)
    return qwen, head


@torch.no_grad()
def their_outputs(qwen, head, backbone):
    """One ordinary forward pass, through the head as read before and after the final norm."""
    ids = transformers.AutoTokenizer.from_pretrained(backbone)(PROMPT, return_tensors="pt").input_ids
    shrunk = [Image.fromarray(picture).resize((252, 252), Image.Resampling.BICUBIC) for picture in PICTURES]
    processor = transformers.Qwen2VLImageProcessorPil(patch_size=16, image_mean=0.5, image_std=0.5)
    last = []
    qwen.model.language_model.layers[-1].register_forward_hook(lambda _, given, made: last.append(made))
    pixels = processor(shrunk, return_tensors="pt")
    normed = qwen.model(input_ids=ids, mm_token_type_ids=(ids == 0).int(), **pixels).last_hidden_state

    def layer(name, x):
        weight, bias = head[f"{name}.weight"], head[f"{name}.bias"]
        return (
            functional.linear(x, weight, bias)
            if weight.ndim == 2
            else functional.layer_norm(x, weight.shape, weight, bias)
        )

    for hidden in (last[0], normed):
        x = layer("fc1", layer("layer_norm1", hidden[0, -10:-2])).relu()
        for block in ("mlp_resnet_blocks.0.ffn", "mlp_resnet_blocks.1.ffn"):
            x = x + layer(f"{block}.1", layer(f"{block}.0", x)).relu()
        yield layer("fc2", layer("layer_norm2", x)).numpy().clip(-1, 1)


@pytest.mark.parametrize("libero", [True, False])
def test_an_import_acts_as_a_plain_forward_pass_does(backbone, tmp_path, libero):
    qwen, head = write_release(tmp_path, backbone, libero)
    import_release(tmp_path, tmp_path / "out", str(backbone), tmp_path / "prompt.jinja")
    (demonstration,) = Pool.load(tmp_path / "out/pool").retrieve("Lift the lid")
    actions = Stella.load(tmp_path / "out").act(
        Query(PICTURES[2:], from_libero(STATE)[0], "lift the lid", demonstration)
    )

    outputs, wrongly_normed = their_outputs(qwen, head, backbone)
    assert abs(outputs - wrongly_normed).max() > 0.05
    assert abs(actions - (LOW + (outputs + 1) / 2 * (HIGH - LOW)))[:, :6].max() < 1e-4
    assert actions[:, 6].tolist() == np.where((outputs[:, 6] >= 0.5) == libero, -1, 1).tolist()


def test_without_a_template_it_must_be_tuned_first(backbone, pool_folder, ask, tmp_path):
    write_release(tmp_path, backbone)
    import_release(tmp_path, tmp_path / "out", str(backbone))
    with pytest.raises(StellaError, match="--template, or fine-tune"):
        Stella.load(tmp_path / "out")
    recipe = Recipe(start=tmp_path / "out", steps=1, groups=1, samples=1)
    list(train([pool_folder, tmp_path / "out/pool"], tmp_path / "tuned", recipe))
    (theirs,) = Pool.load(tmp_path / "tuned/pool").retrieve("lift the lid")
    assert Stella.load(tmp_path / "tuned").act(ask()._replace(demonstration=theirs)).shape == (8, 7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("action_model.model.fc1.bias"), r"missing 'action_model\.model\.fc1\.bias'"),
        (lambda state: state.update({"action_model.model.fc1.bias": torch.zeros(3)}), "size mismatch"),
        (lambda state: state.update(extra=Path()), "more than tensors"),
    ],
)
def test_faulty_weights_are_refused_and_leave_nothing(backbone, tmp_path, change, message):
    write_release(tmp_path, backbone)
    (path,) = (tmp_path / "checkpoints").iterdir()
    state = torch.load(path)
    change(state)
    torch.save(state, path)
    with pytest.raises(StellaError, match=message):
        import_release(tmp_path, tmp_path / "out", str(backbone))
    assert not (tmp_path / "out").exists()
