import asyncio
import logging
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection

import numpy as np
import pytest
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from vla_eval.connection import Connection
from websockets import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from stella import wire
from stella.harness import HarnessServer
from stella.inference import Stella
from stella.pool import Pool
from stella.server import Server
from stella.states import to_libero


@pytest.fixture(scope="module")
def stella(checkpoint):
    return Stella.load(checkpoint)


@pytest.fixture(scope="module")
def pool(checkpoint):
    return Pool.load(checkpoint / "pool")


@pytest.fixture
def start(listen, stella, pool):
    return lambda kind=Server, **options: listen(kind(stella, pool, **options))


@pytest.fixture
def expected(stella, pool):
    return lambda query: stella.act(query._replace(demonstration=pool.exact(query.instruction)[0]))


def observe(query):
    images = {"observation/image": query.images[0], "observation/wrist_image": query.images[1]}
    return images | {"observation/state": to_libero(query.state[None])[0], "prompt": query.instruction}


def health(url):
    connection = HTTPConnection(url.removeprefix("ws://"), timeout=30)
    connection.request("GET", "/healthz")
    return connection.getresponse().read()


def test_openpis_client_gets_the_models_actions_however_it_sends_pictures(start, ask, expected):
    client, query = WebsocketClientPolicy(start()), ask(0, 7)
    assert client.get_server_metadata()["chunk"] == 8
    floats = {"observation/image": query.images[0].transpose(2, 0, 1) / 255, "prompt": query.instruction.encode()}
    for observation in (observe(query), observe(query) | floats):
        reply = client.infer(observation)
        assert np.allclose(reply["actions"], expected(query), atol=1e-5)
        assert reply["demonstration"] == query.instruction


def test_the_reply_says_which_demonstration_was_found_or_that_none_was(start, ask):
    client = WebsocketClientPolicy(start())
    assert (
        client.infer(observe(ask()) | {"prompt": "place the cup into the sink"})["demonstration"] == ask(3).instruction
    )
    assert client.infer(observe(ask()) | {"prompt": "put the cup on the plate"})["demonstration"] is None


@pytest.mark.parametrize("variant", ["view 0 0 100 2 352 initstate 0 noise 38", "table 17", "level2 sample1"])
def test_a_libero_plus_variant_gets_its_tasks_demonstration(start, ask, variant):
    reply = WebsocketClientPolicy(start()).infer(observe(ask()) | {"prompt": f"{ask().instruction} {variant}"})
    assert reply["demonstration"] == ask().instruction


def test_clients_are_batched_and_one_failing_query_fails_alone(start, stella, ask, expected, monkeypatch):
    url, queries, sizes = start(), [ask(n, 3 * n) for n in range(5)], []
    busy, free = threading.Event(), threading.Event()
    wanted, act_batch = list(map(expected, queries)), stella.act_batch

    def held_up(batch):
        sizes.append(len(batch))
        busy.set()
        free.wait(30)
        if any(np.allclose(query.state, queries[4].state) for query in batch):
            raise RuntimeError("out of memory")
        return act_batch(batch)

    monkeypatch.setattr(stella, "act_batch", held_up)
    clients = [WebsocketClientPolicy(url) for _ in queries]
    with ThreadPoolExecutor(5) as threads:
        replies = [threads.submit(clients[0].infer, observe(queries[0]))]
        busy.wait(30)
        replies += [threads.submit(clients[n].infer, observe(queries[n])) for n in range(1, 5)]
        time.sleep(1)
        assert health(url) == b"OK\n"  # while the model is busy
        free.set()
    assert sizes[:2] == [1, 4]
    assert np.allclose([reply.result()["actions"] for reply in replies[:4]], wanted[:4], atol=1e-4)
    assert "server's log" in str(replies[4].exception())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"observation/state": np.full(8, np.nan)}, "not finite"),
        ({"observation/state": np.zeros(7)}, "Give 8 numbers"),
        ({"observation/image": np.zeros((8, 8), np.uint8)}, "uint8 RGB picture"),
        ({"observation/image": np.full((8, 8, 3), 255.0)}, "between 0 and 1"),
        ({"observation/image": {b"__ndarray__": 1, b"data": bytes(8), b"dtype": "O", b"shape": [1]}}, "the message"),
        ({"prompt": "x" * 501}, "1 to 500 characters"),
        ({"prompt": 3}, "Cannot use the observation"),
        ({"lilo/demonstration": "0123"}, "pool lacks"),
    ],
)
def test_a_faulty_observation_gets_one_line(start, ask, change, message):
    with pytest.raises(RuntimeError, match=f"server:\n.*{message}.*$"):
        WebsocketClientPolicy(start()).infer(observe(ask()) | change)


def test_stalled_broken_and_oversized_clients_leave_the_others_alone(start, ask, expected):
    url = start()
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as stalled, connect(url) as deaf:
        stalled.sendall(b"GET / HT")
        for _ in range(20):
            deaf.send(wire.pack(observe(ask())))
        with connect(url) as vanishing:
            vanishing.send(wire.pack(observe(ask())))
            vanishing.close_socket()
        for frame, code in ((b"\xc1", 1011), ("text", 1011), (bytes(wire.MAX_MESSAGE_BYTES + 1), 1009)):
            with connect(url, compression=None) as broken:
                with suppress(ConnectionClosed):
                    broken.send(frame)
                    list(broken)
                assert broken.close_code == code
        assert np.allclose(WebsocketClientPolicy(url).infer(observe(ask()))["actions"], expected(ask()), atol=1e-4)
        deaf.close_socket()


def test_a_key_is_checked_and_never_logged_and_web_pages_are_kept_out(start, ask, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.handler.addFilter(lambda record: record.name != "websockets.client")
    url = start(api_key="sesame")
    for key in (None, "sesam"):
        with pytest.raises(InvalidStatus, match="401"):
            WebsocketClientPolicy(url, api_key=key)
    with pytest.raises(InvalidStatus, match="403"), connect(start(), origin="http://localhost"):
        pass
    assert WebsocketClientPolicy(url, api_key="sesame").infer(observe(ask()))["actions"].shape == (8, 7)
    assert health(url) == b"OK\n"
    assert "sesame" not in caplog.text


def test_vla_evals_client_gets_a_chunk_one_action_at_a_time(start, ask, expected):
    url, query = start(HarnessServer), ask(0, 7)
    images = dict(zip(("agentview", "wrist"), query.images, strict=True))
    observation = {"images": images, "states": to_libero(query.state[None])[0], "task_description": query.instruction}

    async def episode():
        async with Connection(url) as connection:
            assert connection.server_info["observation_params"]["quat_no_antipodal"]
            await connection.start_episode({"task": {"name": query.instruction}})
            with pytest.raises(RuntimeError, match="missing 'wrist'"):
                await connection.act(observation | {"images": {"agentview": query.images[0]}})
            return [(await connection.act(observation))["actions"] for _ in range(8)]

    assert np.allclose(asyncio.run(episode()), expected(query), atol=1e-5)
