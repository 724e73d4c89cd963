"""Chat models that answer in JSON, and the one behind any OpenAI-compatible endpoint.

Each is called with OpenAI-style messages and a JSON schema, and returns the answer's text.
"""

import base64
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from stella.errors import StellaError
from stella.extras import needs
from stella.pictures import compress

Message = Mapping[str, Any]
Chat = Callable[[Sequence[Message], Mapping[str, Any]], str]

CUT_OFF = "The model's answer was cut off at {} tokens. Allow more tokens, or ask for less."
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
    url = f"data:image/png;base64,{base64.b64encode(compress([image], 'PNG').tobytes()).decode()}"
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
            raise ChatError(CUT_OFF.format(self._max_tokens))
        if refusal or not text or choice.finish_reason == "content_filter":
            reason = self._quote(refusal or choice.finish_reason)
            raise ChatError(f"The model refused to answer ({reason}). Reword the request, or use another model.")
        return str(text)

    def _quote(self, said: object) -> str:
        """Servers repeat what they were sent, keys included."""
        text = str(said.get("message", said) if isinstance(said, dict) else said)
        return " ".join((text.replace(self._key, "[key]") if self._key else text).split())[:200]
