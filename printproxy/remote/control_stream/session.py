"""One agent's stream, as the controller sees it."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable

import grpc

from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.system.errors import PrintProxyError

Context = grpc.aio.ServicerContext[pb.ClientMessage, pb.ServerMessage]

_SLOWEST_BYTES_PER_SECOND = 16_000


class Session:
    def __init__(
        self, hello: pb.Hello, context: Context, token: str | None, silence: float
    ) -> None:
        self.client_id = hello.client_id
        self.hostname = hello.hostname
        self.version = hello.version
        self.printers = list(hello.printers)
        self.token = token
        self._context = context
        self._silence = silence
        self._heard = time.monotonic()
        self._allowance = 0.0
        self._outgoing: asyncio.Queue[pb.ServerMessage] = asyncio.Queue()
        self._pings: dict[str, asyncio.Event] = {}
        self.ended: asyncio.Future[tuple[grpc.StatusCode, str]] = asyncio.Future()

    @property
    def is_silent(self) -> bool:
        return time.monotonic() - self._heard > self._silence + self._allowance

    def end(self, code: grpc.StatusCode, reason: str) -> None:
        if not self.ended.done():
            self.ended.set_result((code, reason))

    def send(self, message: pb.ServerMessage) -> None:
        self._outgoing.put_nowait(message)

    def unsent_requests(self) -> list[str]:
        """Take back the instructions of which no byte has left."""
        left = [self._outgoing.get_nowait() for _ in range(self._outgoing.qsize())]
        return [message.print.request_id for message in left if message.HasField("print")]

    async def ping(self, timeout: float) -> float:
        """The round trip, in seconds."""
        nonce, started = secrets.token_hex(8), time.monotonic()
        answered = self._pings[nonce] = asyncio.Event()
        self.send(pb.ServerMessage(ping=pb.Ping(nonce=nonce)))
        try:
            async with asyncio.timeout(timeout):
                await answered.wait()
        except TimeoutError:
            raise PrintProxyError(f"{self.client_id} did not answer in {timeout:g} s") from None
        finally:
            del self._pings[nonce]
        return time.monotonic() - started

    async def write_all(self) -> None:
        while True:
            await self._write(await self._outgoing.get())

    async def read_all(self, on_result: Callable[[str, pb.PrintResult], Awaitable[None]]) -> None:
        while isinstance(message := await self._context.read(), pb.ClientMessage):
            self._heard = time.monotonic()
            if message.HasField("result"):
                await on_result(self.client_id, message.result)
            elif message.HasField("printers"):
                self.printers = list(message.printers.printers)
            elif message.HasField("pong"):
                self._allowance = 0
                if answered := self._pings.get(message.pong.nonce):
                    answered.set()

    async def _write(self, message: pb.ServerMessage) -> None:
        # A ping waits behind a document, so on a slow line the agent is silent and alive.
        self._allowance += message.ByteSize() / _SLOWEST_BYTES_PER_SECOND
        await self._context.write(message)
