"""Serving a model over openpi's websocket protocol."""

import asyncio
import hmac
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import numpy as np
from websockets import CloseCode, ConnectionClosed, Request, Response
from websockets.asyncio.server import ServerConnection, serve

from stella import wire
from stella.errors import StellaError
from stella.inference import Stella
from stella.observations import Interpreter, log
from stella.pool import Pool
from stella.query import Query
from stella.states import STATE_SIZE

Answer = tuple[np.ndarray, float]  # a chunk, and the milliseconds that its batch took


def warm_up(stella: Stella, pool: Pool) -> None:
    """Refuse a pool that the model cannot read, and pay for the first pass before any client waits on it."""
    config, first = stella.config, next(iter(pool))
    for demonstration in pool:
        stella.model.prompter.check(demonstration)
    images = [np.zeros((*config.image_size, 3), np.uint8)] * len(config.views)
    stella.act(Query(images, np.zeros(STATE_SIZE + config.joints, np.float32), first.instruction, first))


class Server:
    """Whatever arrives while the model is busy makes the next batch, so a lone client never waits for company."""

    def __init__(self, stella: Stella, pool: Pool, api_key: str = "", max_batch: int = 16) -> None:
        self._stella, self._interpreter = stella, Interpreter(stella.config, pool)
        self._api_key, self._max_batch = api_key.strip(), max_batch
        self._waiting: asyncio.Queue[tuple[Query, asyncio.Future[Answer]]] = asyncio.Queue()
        self._worker = ThreadPoolExecutor(1)  # always the same thread, as CUDA graphs require
        self._worker.submit(warm_up, stella, pool).result()
        about = stella.config.model_dump(include={"views", "image_size", "chunk", "actions", "action_size"})
        self._metadata = {"server": "lilo", "keys": self._interpreter.keys, **about}

    async def run(self, host: str, port: int, ready: Callable[[int], None]) -> None:
        """Serve until cancelled. `ready` is told the port, which the system chooses if `port` is 0."""
        async with serve(
            self._talk,
            host,
            port,
            process_request=self._admit,
            origins=[None],  # a web page that the user has open is not a client
            compression=None,
            max_size=wire.MAX_MESSAGE_BYTES,
            max_queue=1,
            ping_timeout=None,  # a simulator may be too busy to answer
            close_timeout=1,
            logger=wire.QUIET,
        ) as server:
            ready(next(iter(server.sockets)).getsockname()[1])
            await self._answer_forever()

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        if request.path == "/healthz":
            return connection.respond(HTTPStatus.OK, "OK\n")
        given = "".join(request.headers.get_all("Authorization")).encode(errors="replace")
        if self._api_key and not hmac.compare_digest(given, f"Api-Key {self._api_key}".encode()):
            return connection.respond(HTTPStatus.UNAUTHORIZED, "Send the header `Authorization: Api-Key KEY`.\n")
        return None

    async def _talk(self, connection: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            await connection.send(wire.pack(self._metadata))
            async for frame in connection:
                try:
                    reply = await self._reply(frame)
                except Exception as error:
                    if not isinstance(error, StellaError):
                        log.exception("Inference failed.")
                    await connection.send(str(error) if isinstance(error, StellaError) else "See the server's log.")
                    await connection.close(CloseCode.INTERNAL_ERROR)
                    return
                await connection.send(wire.pack(reply))

    async def _reply(self, frame: bytes | str) -> dict[str, Any]:
        started, interpreter = time.perf_counter(), self._interpreter
        query = interpreter.parse(request := wire.unpack(frame))
        known = interpreter.is_known(query)
        query = interpreter.complete(query) if known else await asyncio.to_thread(interpreter.complete, query)
        if wire.LOCATE_KEY in request:
            return {"frame": await asyncio.wrap_future(self._worker.submit(self._stella.locate, query))}
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((query, answer))
        actions, milliseconds = await answer
        return {
            "actions": actions,
            "demonstration": query.demonstration and query.demonstration.instruction,
            "policy_timing": {"infer_ms": milliseconds},
            "server_timing": {"infer_ms": 1000 * (time.perf_counter() - started)},
        }

    async def _answer_forever(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            batch = [await self._waiting.get()]
            batch += [self._waiting.get_nowait() for _ in range(min(self._waiting.qsize(), self._max_batch - 1))]
            queries, futures = zip(*batch, strict=True)
            answers = await loop.run_in_executor(self._worker, self._answer, queries)
            for future, answer in zip(futures, answers, strict=True):
                if isinstance(answer, Exception):
                    future.set_exception(answer)
                else:
                    future.set_result(answer)

    def _answer(self, queries: Sequence[Query]) -> Sequence[Answer | Exception]:
        """If a batch fails, its queries are tried alone, so that only the one at fault is refused."""
        started = time.perf_counter()
        try:
            chunks = self._stella.act_batch(queries)
        except Exception as error:
            return [error] if len(queries) == 1 else [self._answer([query])[0] for query in queries]
        return [(chunk, 1000 * (time.perf_counter() - started)) for chunk in chunks]
