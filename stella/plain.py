"""The same model through an ordinary transformers call: the reference for our own pass, in value and in speed.

Like the authors' release, it keeps the prefix's keys and values but prepares the whole prompt at every step.
"""

from typing import Any

import numpy as np
import torch
from transformers import DynamicCache, Qwen2VLImageProcessorPil

from stella.actions import to_actions
from stella.encoding import keyframe_features
from stella.model import StellaVLA
from stella.query import Query
from stella.tokens import GAP, NUMBERS, PICTURE, PLACEHOLDER


class PlainCall:
    """For one instruction and one whole demonstration."""

    def __init__(self, model: StellaVLA) -> None:
        self._model, self._prompter, vision = model, model.prompter, model.backbone.config.vision_config
        self._cache = DynamicCache(config=model.backbone.config)
        self._processor = Qwen2VLImageProcessorPil(
            patch_size=vision.patch_size,
            temporal_patch_size=vision.temporal_patch_size,
            image_mean=0.5,
            image_std=0.5,
            do_resize=False,
        )
        self._keyframes: list[np.ndarray] | None = None

    @torch.inference_mode()
    def act(self, query: Query) -> np.ndarray:
        assert query.demonstration
        model, prompter, config = self._model, self._prompter, self._model.config
        self._keyframes = self._keyframes or list(query.demonstration.images)
        images = [prompter.fit(image) for image in (*self._keyframes, *query.images)]
        pixels = self._processor(images, return_tensors="pt").to(model.cells.device)
        text = prompter.template.prefix(query.demonstration, query.instruction, "all", True)
        text += prompter.template.live(query.state, query.instruction, True, True)
        ids = torch.tensor([prompter.encode(text)], device=model.cells.device)
        pictures = (ids == prompter.ids[PICTURE]).int()
        positions, _ = model.backbone.model.get_rope_index(ids, pictures, pixels.image_grid_thw)
        kept = ids[0] != prompter.ids[GAP]
        ids, positions = ids[:, kept], positions[..., kept]

        embeddings = model.backbone.get_input_embeddings()(ids)
        placeholders = (ids[0] == prompter.ids[PLACEHOLDER]).nonzero()[-config.chunk :, 0]
        if model.numbers:
            features = keyframe_features(query.demonstration), prompter.features(query.state[None], *query[3:4], "all")
            *states, starts = model.numbers(*(torch.from_numpy(each).to(ids.device) for each in features))
            embeddings[ids == prompter.ids[NUMBERS]] = torch.cat(states).to(embeddings.dtype)
            embeddings[0, placeholders] = starts.to(embeddings.dtype)

        def call(tokens: slice, frames: slice) -> Any:
            return model.backbone(
                inputs_embeds=embeddings[:, tokens],
                position_ids=positions[..., tokens],
                pixel_values=pixels.pixel_values.unflatten(0, (len(images), -1))[frames].flatten(0, 1),
                image_grid_thw=pixels.image_grid_thw[frames],
                cache=self._cache,
                use_cache=True,
                output_hidden_states=True,
            )

        shown = len(self._keyframes)
        cut = int((ids[0] == prompter.ids[PICTURE]).nonzero()[shown * int(np.prod(config.token_grid))])
        if not self._cache.get_seq_length():
            call(slice(cut), slice(shown))
        norm = model.backbone.model.language_model.norm
        passing: dict[str, torch.Tensor] = {}
        with norm.register_forward_hook(lambda _, given, made: passing.update(before_norm=given[0], normed=made)):
            call(slice(cut, None), slice(shown, None))
        self._cache.crop(cut - ids.shape[1])
        outputs = model.head(passing[config.read_out][:, placeholders - cut])
        return to_actions(outputs.cpu().numpy(), query.state[None], config)[0]
