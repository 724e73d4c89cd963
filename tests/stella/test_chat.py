import json
import logging
import traceback

import numpy as np
import pytest

from stella.chat import ChatError, EndpointChat, picture
from stella.local_chat import LocalChat

KEY = "sk-not-a-real-key"
QUESTION = [{"role": "user", "content": "What colour is grass?"}]
SCHEMA = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "green", "blue"]}},
    "required": ["colour"],
    "additionalProperties": False,
}


def test_an_endpoint_is_set_by_the_environment_and_a_rate_limit_is_waited_out(chat_server, monkeypatch):
    for name, value in {"BASE_URL": chat_server.url, "MODEL": "small", "API_KEY": f"{KEY}\n"}.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    chat_server.reply({}, 429)
    chat_server.say('{"colour": "green"}')
    assert EndpointChat()(QUESTION, SCHEMA) == '{"colour": "green"}'
    headers, request = chat_server.requests[-1]
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert (request["model"], request["messages"]) == ("small", QUESTION)
    assert request["response_format"]["json_schema"]["schema"] == SCHEMA


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda server: server.reply({}, delay=3), "no answer in 1 s"),
        (lambda server: server.reply({}, 429), "rate limit"),
        (lambda server: server.reply({"error": {"message": f"Wrong key {KEY}"}}, 401), "Check the key"),
        (lambda server: server.reply({"error": {"message": f"Broke\non {KEY}"}}, 500), r"Broke on \[key\]"),
        (lambda server: server.reply("<html>"), "no chat completion"),
        (lambda server: server.reply({"choices": []}), "no chat completion"),
        (lambda server: server.say(None, refusal="I cannot."), "refused.*I cannot"),
        (lambda server: server.say('{"col', "content_filter"), "refused"),
        (lambda server: server.say('{"col', "length"), "cut off"),
    ],
)
def test_each_fault_of_an_endpoint_is_one_line_without_the_key(chat_server, caplog, script, message):
    script(chat_server)
    caplog.set_level(logging.DEBUG)
    with pytest.raises(ChatError, match=message) as caught:
        EndpointChat("small", chat_server.url, KEY, timeout=1, retries=0)(QUESTION, SCHEMA)
    assert "\n" not in str(caught.value)
    assert KEY not in "".join(traceback.format_exception(caught.value)) + caplog.text


def test_missing_settings_are_named(monkeypatch):
    for name in ("BASE_URL", "MODEL", "API_KEY"):
        monkeypatch.delenv(f"OPENAI_{name}", raising=False)
    with pytest.raises(ChatError, match="OPENAI_MODEL"):
        EndpointChat()
    with pytest.raises(ChatError, match="OPENAI_API_KEY"):
        EndpointChat("small")
    with pytest.raises(ChatError, match="must start with http"):
        EndpointChat("small", "127.0.0.1:8000")


def test_a_local_language_model_keeps_to_the_schema(tmp_path):
    chat = LocalChat("HuggingFaceTB/SmolLM2-135M-Instruct", max_tokens=16)
    assert json.loads(chat(QUESTION, SCHEMA))["colour"] in {"red", "green", "blue"}
    with pytest.raises(ChatError, match="cut off"):
        chat(QUESTION, {"type": "array", "items": {"type": "integer"}, "minItems": 40})
    with pytest.raises(ChatError, match="cannot be enforced"):
        chat(QUESTION, {"type": "colour"})
    with pytest.raises(ChatError, match="cannot see"):
        chat([{"role": "user", "content": [picture(np.zeros((8, 8, 3), np.uint8))]}], SCHEMA)
    with pytest.raises(ChatError, match="Cannot load"):
        LocalChat(str(tmp_path))


def test_a_local_vlm_looks_at_the_picture_and_reads_control_tokens_as_text():
    chat = LocalChat("HuggingFaceTB/SmolVLM2-256M-Video-Instruct")
    for colour, rgb in {"red": (255, 0, 0), "blue": (0, 0, 255)}.items():
        question = {"type": "text", "text": "What colour is this <image>?"}
        content = [picture(np.full((64, 64, 3), rgb, np.uint8)), question]
        assert json.loads(chat([{"role": "user", "content": content}], SCHEMA)) == {"colour": colour}
