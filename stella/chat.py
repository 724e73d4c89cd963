"""Chat models that answer in JSON: any OpenAI-compatible endpoint, or a local transformers model.

Each is called with OpenAI-style messages and a JSON schema, and returns the answer's text.
"""

import base64
import io
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from stella.errors import StellaError
from stella.extras import needs

Message = Mapping[str, Any]
Chat = Callable[[Sequence[Message], Mapping[str, Any]], str]

_CUT_OFF = "The model's answer was cut off at {} tokens. Allow more tokens, or ask for less."
_REMEDIES = {
    401: "Check the key in OPENAI_API_KEY.",
    403: "Check that the key in OPENAI_API_KEY may use this model.",
    404: "Check the model's name, and that the base URL ends in /v1.",
    429: "Its rate limit or quota is used up. Try again later.",
}


class ChatError(StellaError):
    """A chat model gave no usable answer."""


def picture(image: np.ndarray) -> dict[str, Any]:
    """An RGB picture as a part of a message's content."""
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "PNG")
    url = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


class EndpointChat:
    """`base_url`, `model` and `api_key` default to OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY."""

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        max_tokens: int = 4096,
        timeout: float = 120,
        retries: int = 2,
    ) -> None:
        with needs("llm"):
            import openai

        self._model = model or os.environ.get("OPENAI_MODEL", "")
        base_url = base_url or os.environ.get("OPENAI_BASE_URL") or None
        self._key = (api_key or os.environ.get("OPENAI_API_KEY", "")).strip()
        if not self._model:
            raise ChatError("No chat model is named. Name one, or set OPENAI_MODEL.")
        if not (self._key or base_url):
            raise ChatError("Set OPENAI_API_KEY, or set OPENAI_BASE_URL to a server that needs no key.")
        if base_url and not base_url.startswith(("http://", "https://")):
            raise ChatError("The chat server's base URL must start with http:// or https://. Add that.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise ChatError("The API key holds a character that no key has. Copy it into OPENAI_API_KEY again.")
        self._client = openai.OpenAI(
            api_key=self._key or "none", base_url=base_url, timeout=timeout, max_retries=retries
        )
        self._max_tokens, self._timeout = max_tokens, timeout

    def __call__(self, messages: Sequence[Message], schema: Mapping[str, Any]) -> str:
        import openai

        server = f"The chat server at {self._client.base_url.host}"
        request: dict[str, Any] = {
            "model": self._model,
            "messages": messages,
            "max_completion_tokens": self._max_tokens,
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
        }
        try:
            choice = self._client.chat.completions.create(**request).choices[0]
            text, refusal = choice.message.content, choice.message.refusal
        except openai.APITimeoutError:
            raise ChatError(f"{server} gave no answer in {self._timeout:g} s. Try again, or allow more time.") from None
        except openai.APIConnectionError:
            raise ChatError(f"{server} cannot be reached. Check the base URL, and that it is running.") from None
        except openai.APIStatusError as error:
            remedy = _REMEDIES.get(error.status_code) or f"It said: {self._quote(error.body)}"
            raise ChatError(f"{server} answered with status {error.status_code}. {remedy}") from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise ChatError(f"{server} sent no chat completion. Check that the base URL ends in /v1.") from None
        if choice.finish_reason == "length":
            raise ChatError(_CUT_OFF.format(self._max_tokens))
        if refusal or not text or choice.finish_reason == "content_filter":
            reason = self._quote(refusal or choice.finish_reason)
            raise ChatError(f"The model refused to answer ({reason}). Reword the request, or use another model.")
        return str(text)

    def _quote(self, said: object) -> str:
        """Servers repeat what they were sent, keys included."""
        text = str(said.get("message", said) if isinstance(said, dict) else said)
        return " ".join((text.replace(self._key, "[key]") if self._key else text).split())[:200]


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
            raise ChatError(_CUT_OFF.format(self._max_tokens))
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
