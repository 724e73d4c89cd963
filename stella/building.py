"""The model that a training run starts from: new, on pretrained Qwen3-VL weights, or an earlier checkpoint."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from stella import verbaliser
from stella.actions import measure
from stella.config import Design, ModelConfig, shipped_template
from stella.dataset import robot_takes
from stella.demonstration import Demonstration, Lesson, Take
from stella.errors import StellaError, reading
from stella.model import StellaVLA
from stella.recipe import Recipe
from stella.states import STATE_SIZE
from stella.tokens import GAP, NUMBERS, PICTURE, word_tokenizer

BACKBONE_REMEDY = "Give the hub name or the folder of a Qwen3-VL model."


def starting_model(lessons: Sequence[Lesson], recipe: Recipe) -> StellaVLA:
    takes = [take for lesson in lessons for take in robot_takes(lesson)]
    torch.manual_seed(recipe.seed)
    if recipe.start:
        model = StellaVLA.load(recipe.start)
        model.config = model.config.model_copy(update={"needs_tuning": False})
        _check_takes(takes, model.config)
    else:
        model = _new_model(lessons, takes, recipe)
    for lesson in lessons:
        model.prompter.check(lesson.demonstration)
    return model


def configure(design: Design, **more: Any) -> ModelConfig:
    with reading("the model's settings", "See docs/training.md."):
        template = design.template or shipped_template(design.numbers)
        return ModelConfig.model_validate(dict(design) | {"template": template} | more)


def with_words(config: ModelConfig, texts: Iterable[str]) -> tuple[ModelConfig, Tokenizer]:
    """A tokenizer for a model that starts from nothing, and the config with room for its words."""
    tokenizer = word_tokenizer([*texts, verbaliser.WORDS, config.template])
    text = {"vocab_size": tokenizer.get_vocab_size()} | config.qwen["text_config"]
    picture = tokenizer.token_to_id(PICTURE)
    qwen = config.qwen | {"text_config": text, "image_token_id": picture, "video_token_id": picture}
    return config.model_copy(update={"qwen": qwen}), tokenizer


def describe_backbone(name: str) -> tuple[dict[str, Any], Tokenizer]:
    """A pretrained backbone's settings and tokenizer."""
    transformers.logging.disable_progress_bar()
    with reading(f"the backbone {name}", BACKBONE_REMEDY):
        config = transformers.AutoConfig.from_pretrained(name)
        if config.model_type != "qwen3_vl":
            raise ValueError(f"it is a {config.model_type} model")
        return config.to_diff_dict(), transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer


def _new_model(lessons: Sequence[Lesson], takes: Sequence[Take], recipe: Recipe) -> StellaVLA:
    design, first = recipe.model, takes[0]
    assert first.actions is not None
    sizes = {"action_size": first.actions.shape[1], "joints": first.states.shape[1] - STATE_SIZE}
    qwen, tokenizer = describe_backbone(recipe.backbone) if recipe.backbone else (design.qwen, None)
    config = configure(design, views=design.views or first.views, qwen=qwen, **sizes)
    _check_takes(takes, config)
    config = config.model_copy(update={"statistics": measure(takes, config, recipe.normalisation)})
    if tokenizer is None:
        parts: list[Take | Demonstration] = [*takes, *(lesson.demonstration for lesson in lessons)]
        texts = [text for part in parts for text in (part.instruction, *part.subgoals)]
        with reading("the model's `qwen` settings", "They are the arguments of transformers' Qwen3VLConfig."):
            return StellaVLA(*with_words(config, [*texts, *(lesson.demonstration.plan for lesson in lessons)]))
    if design.numbers == "continuous":
        tokenizer.add_special_tokens([NUMBERS, GAP])  # Qwen's embedding table has spare rows
    with reading(f"the backbone {recipe.backbone}", BACKBONE_REMEDY):
        backbone = transformers.Qwen3VLForConditionalGeneration.from_pretrained(
            recipe.backbone, dtype=torch.float32, use_safetensors=True
        )
    return StellaVLA(config, tokenizer, backbone)


def _check_takes(takes: Sequence[Take], config: ModelConfig) -> None:
    actions = config.joints + 1 if config.actions == "joint" else 7
    for take in takes:
        assert take.actions is not None
        has = take.actions.shape[1], take.states.shape[1] - STATE_SIZE
        if has != (actions, config.joints) or not set(config.views) <= set(take.views):
            raise StellaError(
                f"A take of {take.instruction!r} has views {list(take.views)}, {has[1]} joints and actions of {has[0]} "
                f"numbers; this {config.actions} model needs {config.views}, {config.joints} and {actions}. "
                "Change model.views or model.actions, or train on one robot's takes."
            )
