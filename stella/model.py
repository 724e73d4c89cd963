"""The network: Qwen3-VL reads a prompt, an MLP reads actions off placeholders, and the LM head words a rationale."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from accelerate import init_empty_weights
from safetensors.torch import save_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import Qwen3VLConfig, Qwen3VLForConditionalGeneration

from stella import files
from stella.backbone import decode, patch_cells, see
from stella.config import MODEL_FILE, ModelConfig
from stella.encoding import OFFSET_FEATURES, STATE_FEATURES
from stella.errors import StellaError, reading
from stella.packing import Batch
from stella.probe import write_probe
from stella.prompt import Prompter


class ActionHead(nn.Module):
    """The paper's two-block residual MLP."""

    def __init__(self, width: int, outputs: int) -> None:
        super().__init__()
        self.enter = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU())
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, 2 * width), nn.ReLU()) for _ in range(2)
        )
        self.leave = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, outputs))

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = self.enter(hidden.to(next(self.parameters()).dtype))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.leave(hidden)


class NumberTokens(nn.Module):
    """One embedding for each state. The placeholders start from the live one."""

    def __init__(self, config: ModelConfig, width: int) -> None:
        super().__init__()
        self.keyframe = _encoder(STATE_FEATURES + 1, width)
        self.state = _encoder(STATE_FEATURES + OFFSET_FEATURES * config.keyframes + config.joints, width)
        self.placeholders = nn.Parameter(0.3 * torch.randn(config.chunk, width))

    def forward(self, keyframes: Tensor, states: Tensor) -> list[Tensor]:
        keyframes, states = self._encode(self.keyframe, keyframes), self._encode(self.state, states)
        return [keyframes, states, (self.placeholders + states[:, None]).flatten(0, 1)]

    def _encode(self, encoder: Any, rows: Tensor) -> Tensor:
        if not len(rows) and not self.training:  # training processes must all give each weight a gradient
            return self.placeholders[:0]
        return encoder(rows.view(-1, encoder[0].in_features).to(self.placeholders.dtype))


class StellaVLA(nn.Module):
    cells: Tensor

    def __init__(self, config: ModelConfig, tokenizer: Tokenizer, backbone: Any = None) -> None:
        """With random weights, except those of a given `backbone`."""
        super().__init__()
        self.config, self.prompter = config, Prompter(config, tokenizer)
        self.backbone = backbone or Qwen3VLForConditionalGeneration(Qwen3VLConfig(**deepcopy(config.qwen)))
        width = self.backbone.config.text_config.hidden_size
        self.numbers = NumberTokens(config, width) if config.numbers == "continuous" else None
        self.head = ActionHead(width, config.action_size)
        self.register_buffer("cells", patch_cells(*config.token_grid), persistent=False)
        self.recompute = False  # activations in the backward pass, to save memory

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The head's outputs (samples, chunk, action size), and the logits of each PREDICTS token."""
        decoder, recompute = self.backbone.model.language_model, self.recompute and self.training
        pictures, deep = see(self.backbone.model.visual, batch.images, self.cells, recompute)
        hidden = decoder.embed_tokens(batch.ids)
        fillings = [pictures, *(self.numbers(batch.keyframes, batch.states) if self.numbers else [])]
        filling = torch.cat([each.to(hidden.dtype) for each in fillings])
        hidden = hidden.index_copy(0, batch.slots[: len(filling)], filling)
        hidden = decode(decoder, hidden, deep, batch, recompute)
        normed = decoder.norm(hidden)
        with torch.autocast(hidden.device.type, enabled=False):
            outputs = self.head((normed if self.config.read_out == "normed" else hidden)[batch.action_reads])
        logits = self.backbone.lm_head(normed[batch.word_reads])
        return outputs.unflatten(0, (-1, self.config.chunk)).float(), logits.float()

    def save(self, folder: Path) -> None:
        write_probe(self, folder)
        weights = {name: tensor.detach().cpu().contiguous() for name, tensor in self.named_parameters()}
        facts = {"config": self.config.model_dump(), "tokenizer": self.prompter.tokenizer.to_str()}
        files.write(folder / MODEL_FILE, "model", weights, facts, save_file)

    @classmethod
    def load(cls, folder: Path, dtype: torch.dtype = torch.float32) -> "StellaVLA":
        if not (folder / MODEL_FILE).exists():
            raise StellaError(f"Cannot read a model in {folder}. Give a folder that `lilo train` has finished.")
        file, facts = files.read(folder / MODEL_FILE, "model", "pt")
        with reading(folder / MODEL_FILE, "Restore the file, or make it again."):
            config = ModelConfig.model_validate(facts["config"])
            return cls.with_weights(config, Tokenizer.from_str(facts["tokenizer"]), file.get_tensor, dtype)

    @classmethod
    def with_weights(cls, config: ModelConfig, tokenizer: Tokenizer, weight: Any, dtype: torch.dtype) -> "StellaVLA":
        """`weight(name)` gives each parameter. `dtype` is the backbone's; the rest stay in fp32."""
        with init_empty_weights(include_buffers=False):
            model = cls(config, tokenizer)
        model.backbone.tie_weights()
        weights = {
            name: weight(name).to(dtype if name.startswith("backbone.") else torch.float32)
            for name, _ in model.named_parameters()
        }
        model.load_state_dict(weights, strict=False, assign=True)
        model.backbone.tie_weights()
        return model


def _encoder(features: int, width: int) -> nn.Module:
    inner = min(3 * width, 1024)
    return nn.Sequential(
        nn.Linear(features, inner), nn.SiLU(), nn.Linear(inner, inner), nn.SiLU(), nn.Linear(inner, width)
    )
