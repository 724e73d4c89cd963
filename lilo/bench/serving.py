"""A step of the policy, and `lilo serve` against the same call in this process."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from websockets.sync.client import connect

from lilo.bench.rows import Row
from lilo.bench.turns import in_turns
from lilo.paths import SHIPPED
from stella import wire
from stella.bench import time_steps
from stella.errors import StellaError
from stella.inference import Stella
from stella.pictures import resize
from stella.pool import POOL_FOLDER, Pool
from stella.query import Query
from stella.states import to_libero

ROUNDS = 100
_SIDES, _CLIENTS = (64, 224), 10  # openpi's client sends pictures of 224 px
_timed = partial(in_turns, clock=time.perf_counter)


def rows(seed: int) -> Iterator[Row]:
    yield from step_rows("small", ROUNDS)
    stella, pool = Stella.load(SHIPPED), Pool.load(SHIPPED / POOL_FOLDER)
    instructions = np.random.default_rng(seed).choice(pool.instructions, _CLIENTS).tolist()
    queries = {side: [_query(pool, instruction, side) for instruction in instructions] for side in _SIDES}
    with served("openpi") as address:
        for side in _SIDES:
            yield Row(f"An openpi round trip, {side} px", *_openpi(address, stella, queries[side][:1]), "`act`")
        crowd = _openpi(address, stella, queries[_SIDES[0]])
        yield Row(f"Round trips of {_CLIENTS} openpi clients at once", *crowd, "`act_batch`")
    if find_spec("vla_eval"):
        with served("vla-eval") as address:
            for side in _SIDES:
                what = f"A chunk from vla-eval, a round trip for each action, {side} px"
                yield Row(what, *_vla_eval(address, stella, queries[side][0]), "`act`")


def step_rows(shape: str, rounds: int | None = None) -> Iterator[Row]:
    cached, bare, plain = time_steps(shape, rounds)
    yield Row("A policy step, with a cached demonstration", cached, bare, "one with no demonstration")
    yield Row("A policy step, with a cached demonstration", cached, plain, "a plain transformers call")


def _query(pool: Pool, instruction: str, side: int) -> Query:
    """With the demonstration that the server will choose."""
    shown = min(pool.exact(instruction), key=lambda each: each.cost)
    return Query([resize(shown.images[0], (side, side))], shown.states[0], instruction, shown)


@contextmanager
def served(protocol: str) -> Iterator[str]:
    """The address of `lilo serve`, in a process of its own."""
    command = [sys.executable, "-m", "lilo", "serve", "--protocol", protocol, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {wire.KEY_VARIABLE: ""}
    ) as server:
        try:
            assert server.stdout
            if not (said := server.stdout.readline().split()):
                raise StellaError(f"The {protocol} server did not start. Try `lilo serve --protocol {protocol}`.")
            yield said[-1]
        finally:
            server.terminate()


def _openpi(address: str, stella: Stella, queries: Sequence[Query]) -> tuple[float, float]:
    """A client for each query."""
    requests = [
        dict.fromkeys(wire.VIEW_KEYS.values(), query.images[0])
        | {wire.STATE_KEY: to_libero(query.state[None])[0], wire.PROMPT_KEY: query.instruction}
        for query in queries
    ]
    with ExitStack() as stack:
        clients = [stack.enter_context(connect(address, compression=None, proxy=None)) for _ in queries]
        for client in clients:
            client.recv()

        def ask() -> list[Any]:
            for client, request in zip(clients, requests, strict=True):
                client.send(wire.pack(request))
            return [wire.unpack(client.recv())["actions"] for client in clients]

        remote, direct = _timed(ask, lambda: stella.act_batch(queries), rounds=ROUNDS)
    return remote, direct


def _vla_eval(address: str, stella: Stella, query: Query) -> tuple[float, float]:
    from vla_eval.connection import Connection

    images = dict.fromkeys(("agentview", "wrist"), query.images[0])
    observation = {"images": images, "states": to_libero(query.state[None])[0], "task_description": query.instruction}

    async def chunk() -> None:
        for _ in range(stella.config.chunk):
            await client.act(observation)

    with asyncio.Runner() as loop:
        client = Connection(address)
        loop.run(client.connect())
        loop.run(client.start_episode({"task": {"name": query.instruction}}))
        remote, direct = _timed(lambda: loop.run(chunk()), lambda: stella.act(query), rounds=ROUNDS // 4)
        loop.run(client.close())
    return remote, direct
