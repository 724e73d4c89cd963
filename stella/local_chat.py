"""A `Chat` that runs a transformers model on this machine."""

from collections.abc import Mapping, Sequence
from typing import Any

from stella.chat import CUT_OFF, ChatError, Message
from stella.extras import needs


class LocalChat:
    """A causal language model or a VLM, by hub name or folder. Decoding is greedy and held to the schema."""

    def __init__(self, model: str, *, max_tokens: int = 1024) -> None:
        with needs("llm"):
            import llguidance.hf
        import transformers

        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(model)
            self._sees = hasattr(config, "vision_config")
            loader = transformers.AutoModelForImageTextToText if self._sees else transformers.AutoModelForCausalLM
            self._model = loader.from_pretrained(model, device_map="auto", use_safetensors=True)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(model)
            self._processor = _picture_processor(model, config) if self._sees else self._tokenizer
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise ChatError(f"Cannot load the model {model!r} ({cause}). Give a hub name or a folder.") from None
        if not self._processor.chat_template:
            raise ChatError(f"The model {model!r} has no chat template. Use an instruction-tuned one.")
        self._vocabulary = llguidance.hf.from_tokenizer(self._tokenizer, config.get_text_config().vocab_size)
        self._max_tokens = max_tokens

    def __call__(self, messages: Sequence[Message], schema: Mapping[str, Any]) -> str:
        import torch
        from llguidance import LLMatcher

        grammar = LLMatcher.grammar_from_json_schema(dict(schema), defaults={"whitespace_pattern": " ?"})
        matcher = LLMatcher(self._vocabulary, grammar, log_level=0)
        inputs = self._prepare(messages).to(self._model.device)
        start = inputs["input_ids"].shape[1]

        def hold_to_schema(tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            matcher.consume_tokens(tokens[0, start:][-1:].tolist())
            allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
            if matcher.is_error():
                raise ChatError(f"The schema cannot be enforced ({matcher.get_error().splitlines()[0]}). Simplify it.")
            return scores.masked_fill(allowed[: scores.shape[1]].to(scores.device) == 0, -torch.inf)

        end = self._tokenizer.eos_token_id
        answer = self._model.generate(
            **inputs,
            logits_processor=[hold_to_schema],
            do_sample=False,
            max_new_tokens=self._max_tokens,
            eos_token_id=end,
            pad_token_id=end,
        )[0, start:].tolist()
        if answer[-1] != end:
            raise ChatError(CUT_OFF.format(self._max_tokens))
        return self._vocabulary.decode_str(answer[:-1])

    def _prepare(self, messages: Sequence[Message]) -> Any:
        turns = []
        for message in messages:
            content = message["content"]
            parts = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
            if not self._sees and any(part["type"] != "text" for part in parts):
                raise ChatError("This model cannot see pictures. Use a vision-language model.")
            text = "".join(part.get("text", "") for part in parts)
            turns.append({"role": message["role"], "content": parts if self._sees else text})
        return self._processor.apply_chat_template(
            turns,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            sanitize_control_tokens=True,
        )


def _picture_processor(model: str, config: Any) -> Any:
    """The model's processor without its video part, which would need torchvision. Each picture stays in one tile."""
    import transformers

    class PictureProcessor(transformers.PROCESSOR_MAPPING[type(config)]):  # type: ignore[misc]
        apply_chat_template = transformers.ProcessorMixin.apply_chat_template

        @classmethod
        def get_attributes(cls) -> list[str]:
            return ["image_processor", "tokenizer"]

        @classmethod
        def from_dict(cls, settings: dict[str, Any], **options: Any) -> Any:
            return super().from_dict(settings | {"video_processor": None}, **options)

    return PictureProcessor.from_pretrained(model, do_image_splitting=False)
