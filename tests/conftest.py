import json
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings
from ruamel.yaml import YAML

from lilo.episodes.world import world_for
from lilo.tasks.library import find_tasks

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with Ctrl-C ignored


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parent.parent / "examples"


@pytest.fixture(scope="session")
def kitchen_task():
    return find_tasks(["kitchen-organization"])["kitchen-organization"]


@pytest.fixture(scope="session")
def kitchen_world(kitchen_task):
    return world_for(kitchen_task)


@pytest.fixture
def kitchen(kitchen_world):
    """The simulator and its perception, freshly laid out."""
    simulator, _ = kitchen_world
    simulator.reset(0)
    simulator.settle()
    return kitchen_world


@pytest.fixture
def command(tmp_path):
    """Runs `lilo` as a user would, in an empty folder."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "lilo", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True, **{"cwd": tmp_path, **options})

    return run


@pytest.fixture
def robot_file(tmp_path, examples):
    """Writes an example's robot file with some keys changed."""

    def write(example="virtual-piper", **changes):
        yaml, path = YAML(typ="safe"), tmp_path / "robot.yaml"
        yaml.dump(yaml.load(examples / "robots" / f"{example}.yaml") | changes, path)
        return path

    return write


class ScriptedChat(ThreadingHTTPServer):
    """An OpenAI-compatible server that gives the replies it is handed, in order."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.url = [], [], f"http://127.0.0.1:{self.server_port}/v1"

    def reply(self, body, status=200, delay=0):
        self.replies.append((status, body, delay))

    def say(self, content, finish_reason="stop", refusal=None):
        message = {"role": "assistant", "content": content, "refusal": refusal}
        self.reply({"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]})

    def handle_error(self, request, address):
        """A client that timed out has hung up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
        status, body, delay = self.server.replies.pop(0)
        time.sleep(delay)
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def chat_server():
    with ScriptedChat() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
