"""The network: transformers' Qwen3-VL reads a demonstration and a live view, and an MLP reads actions off placeholders.

    prefix   the demonstration's instruction, each keyframe's picture and state, the instruction
    sample   the live picture, the live state, one placeholder per action

Several samples can follow one prefix in the same sequence. Each attends to the prefix and to itself only.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn
from transformers import Qwen3VLConfig, Qwen3VLModel

from stella import files
from stella.demonstration import Demonstration
from stella.encoding import OFFSET_FEATURES, STATE_FEATURES, keyframe_features

MODEL_FILE = "model.safetensors"
_PADDING, _UNKNOWN, _FIRST_WORD = 0, 1, 2


class ModelConfig(BaseModel, frozen=True):
    vocabulary: list[str]
    image_size: int
    words: int = 10  # the most of an instruction that is read
    keyframes: int = 4  # the most that a demonstration may have
    chunk: int = 8
    text: dict[str, Any] = {  # of Qwen3VLTextConfig
        "hidden_size": 128,
        "intermediate_size": 256,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "num_key_value_heads": 4,
        "head_dim": 32,
        "rope_parameters": {"rope_type": "default", "rope_theta": 1000.0, "mrope_section": [6, 5, 5]},
    }
    vision: dict[str, Any] = {  # of Qwen3VLVisionConfig
        "hidden_size": 64,
        "intermediate_size": 128,
        "depth": 2,
        "num_heads": 2,
        "patch_size": 16,
        "temporal_patch_size": 1,
        "num_position_embeddings": 16,
        "deepstack_visual_indexes": [],
    }


class Prefix(NamedTuple):
    """Embedded prefixes, padded to one length."""

    tokens: Tensor  # (groups, length, width)
    present: Tensor  # (groups, length)


class ActionHead(nn.Module):
    """The paper's two-block residual MLP."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU())
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, 2 * width), nn.ReLU()) for _ in range(2)
        )
        self.leave = nn.Sequential(nn.LayerNorm(2 * width), nn.Linear(2 * width, 7))

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = self.enter(hidden)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.leave(hidden)


class StellaVLA(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config, width = config, config.text["hidden_size"]
        text = config.text | {"vocab_size": _FIRST_WORD + len(config.vocabulary), "use_cache": False}
        self.backbone = Qwen3VLModel(
            Qwen3VLConfig(text_config=text, vision_config=config.vision | {"out_hidden_size": width})
        )
        self.keyframe_encoder = _encoder(STATE_FEATURES + 1, width)
        self.state_encoder = _encoder(STATE_FEATURES + OFFSET_FEATURES * config.keyframes, width)
        self.placeholders = nn.Parameter(0.3 * torch.randn(config.chunk, width))
        self.head = ActionHead(width)
        self._ids = {word: index for index, word in enumerate(config.vocabulary, _FIRST_WORD)}
        self._patches = config.image_size // config.vision["patch_size"]  # along a side; 2 x 2 make a token
        self._layouts: dict[int, tuple[Tensor, Tensor]] = {}

    def save(self, folder: Path) -> None:
        weights = {name: tensor.numpy() for name, tensor in self.state_dict().items()}
        files.write(folder / MODEL_FILE, "model", weights, self.config.model_dump())

    @classmethod
    def load(cls, folder: Path) -> "StellaVLA":
        weights, config = files.read(folder / MODEL_FILE, "model")
        model = cls(ModelConfig.model_validate(config))
        model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        return model

    def patchify(self, images: Tensor) -> Tensor:
        """uint8 pictures (n, size, size, 3) as the rows of patches that Qwen3-VL's processor would make."""
        blocks, patch = self._patches // 2, self.config.vision["patch_size"]
        grid = images.view(-1, blocks, 2, patch, blocks, 2, patch, 3).permute(0, 1, 4, 2, 5, 7, 3, 6)
        return grid.reshape(len(images), self._patches**2, -1) / 127.5 - 1

    def see(self, images: Tensor) -> Tensor:
        """Tokens (n, count, width) for pictures."""
        grid = torch.tensor([[1, self._patches, self._patches]]).expand(len(images), 3)
        tokens = self.backbone.visual(self.patchify(images).flatten(0, 1), grid).pooler_output
        return tokens.view(len(images), -1, tokens.shape[-1])

    def embed_prefix(self, demonstrations: list[Demonstration], instructions: list[str]) -> Prefix:
        counts = torch.tensor([len(each.states) for each in demonstrations])
        used = torch.arange(self.config.keyframes) < counts[:, None]
        pictures = self.see(torch.from_numpy(np.concatenate([each.images for each in demonstrations])))
        states = self.keyframe_encoder(torch.from_numpy(np.concatenate(list(map(keyframe_features, demonstrations)))))
        keyframes = pictures.new_zeros(*used.shape, pictures.shape[1] + 1, pictures.shape[2])
        keyframes[used] = torch.cat([pictures, states[:, None]], dim=1)
        shown, asked = self._tokenise([each.instruction for each in demonstrations]), self._tokenise(instructions)
        embed = self.backbone.language_model.embed_tokens
        present = [shown != _PADDING, used.repeat_interleave(keyframes.shape[2], dim=1), asked != _PADDING]
        return Prefix(
            torch.cat([embed(shown), keyframes.flatten(1, 2), embed(asked)], dim=1), torch.cat(present, dim=1)
        )

    def forward(self, prefix: Prefix, images: Tensor, features: Tensor) -> Tensor:
        """Actions (groups, samples, chunk, 7) from pictures and `live_features`, both shaped (groups, samples, ...)."""
        groups, samples = features.shape[:2]
        pictures = self.see(images.flatten(0, 1)).unflatten(0, (groups, samples))
        state = self.state_encoder(features)[:, :, None]
        live = torch.cat([pictures, state, self.placeholders + state], dim=2).flatten(1, 2)
        positions, visible = self._layout(samples)
        present = torch.cat([prefix.present, prefix.present.new_ones(live.shape[:2])], dim=1)
        hidden = self.backbone.language_model(
            inputs_embeds=torch.cat([prefix.tokens, live], dim=1),
            position_ids=positions.expand(3, groups, -1),
            attention_mask=visible & present[:, None, None],
        ).last_hidden_state
        return self.head(hidden[:, -live.shape[1] :].unflatten(1, (samples, -1))[:, :, -self.config.chunk :])

    def _tokenise(self, instructions: list[str]) -> Tensor:
        length = self.config.words
        rows = [
            [self._ids.get(word, _UNKNOWN) for word in text.split()[:length]] or [_UNKNOWN] for text in instructions
        ]
        return torch.tensor([row + [_PADDING] * (length - len(row)) for row in rows])

    def _layout(self, samples: int) -> tuple[Tensor, Tensor]:
        """Each token's (time, row, column) position for M-RoPE, and which tokens each may attend to."""
        if samples not in self._layouts:
            config, side = self.config, self._patches // 2
            picture = [(0, row, column) for row in range(side) for column in range(side)]
            single = [(0, 0, 0)]
            prefix = [single] * config.words + [picture, single] * config.keyframes + [single] * config.words
            positions: list[Tensor] = []
            for piece in [*prefix, picture, *[single] * (1 + config.chunk)]:
                positions.append(torch.tensor(piece) + (positions[-1].max() + 1 if positions else 0))
            shared, own = torch.cat(positions[: len(prefix)]), torch.cat(positions[len(prefix) :])
            owner = torch.cat([torch.full((len(shared),), -1), torch.arange(samples).repeat_interleave(len(own))])
            visible = ((owner == -1) | (owner == owner[:, None])).tril()
            self._layouts[samples] = torch.cat([shared, own.repeat(samples, 1)]).T[:, None], visible
        return self._layouts[samples]


def _encoder(features: int, width: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(features, 3 * width),
        nn.SiLU(),
        nn.Linear(3 * width, 3 * width),
        nn.SiLU(),
        nn.Linear(3 * width, width),
    )
