"""The server's end of the stream, and the Python API for printing through it."""

import asyncio
import contextlib
import uuid
import weakref
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Self, TypeVar

import grpc
import structlog

from printproxy.remote.addresses import is_loopback, split_address
from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.control_stream import wire
from printproxy.remote.control_stream.greeting import greet
from printproxy.remote.control_stream.records import Records, Request, State
from printproxy.remote.control_stream.security import Tls
from printproxy.remote.control_stream.session import Context, Session
from printproxy.system.errors import PrintProxyError, UsageError
from printproxy.system.locks import only_instance

log = structlog.get_logger()

T = TypeVar("T")

DEFAULT_ADDRESS = "127.0.0.1:50051"


class Controller:
    """Use it as `async with Controller(...) as controller`. `tls=None` is plaintext."""

    def __init__(
        self,
        state: Path,
        listen: str = DEFAULT_ADDRESS,
        *,
        tls: Tls | None,
        anonymous: bool = False,
        max_document_bytes: int = wire.MAX_DOCUMENT_BYTES,
        ping_interval: float = 20,
    ) -> None:
        _, self.port = split_address(listen)
        if anonymous and not is_loopback(listen):
            raise UsageError("anonymous agents are allowed only on a loopback address")
        self.max_document_bytes = max_document_bytes
        self.agents: dict[str, Session] = {}  # those connected now
        self._state = state
        self._listen = listen
        self._credentials = tls.for_controller() if tls else None
        self._anonymous = anonymous
        self._ping_interval = ping_interval
        self._answered = weakref.WeakValueDictionary[str, asyncio.Event]()
        self._tasks: set[asyncio.Task[object]] = set()

    async def __aenter__(self) -> Self:
        async with contextlib.AsyncExitStack() as stack:
            self.records = stack.enter_context(contextlib.closing(Records(self._state)))
            busy = f"another controller is using {self._state}"
            stack.enter_context(only_instance(self._state / "controller.lock", busy))
            await self.records.stop_waiting()
            server = self._bind()
            await server.start()
            stack.push_async_callback(self._stop, server)
            self._open = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._open.aclose()

    def agent(self, client_id: str) -> Session:
        if client_id not in self.agents:
            connected = ", ".join(map(repr, sorted(self.agents))) or "none"
            raise PrintProxyError(f"agent {client_id!r} is not connected (connected: {connected})")
        return self.agents[client_id]

    async def ping(self, client_id: str, timeout: float = 10) -> float:
        return await self.agent(client_id).ping(timeout)

    async def print(
        self,
        client_id: str,
        pdf: bytes,
        params: pb.PrintParams | None = None,
        *,
        request_id: str | None = None,
        timeout: float = 120,
    ) -> Request:
        """Send a PDF once and wait for its result, which is UNKNOWN after `timeout` seconds.

        Calling again with the same `request_id` sends nothing and returns that request's result.
        """
        request_id = request_id or str(uuid.uuid4())
        if len(request_id) > wire.MAX_REQUEST_ID_LENGTH:
            raise UsageError(f"a request id has {wire.MAX_REQUEST_ID_LENGTH} characters at most")
        self.check_size(len(pdf))
        if not await self.records.request(request_id):
            session = self.agent(client_id)
            if not await self._still_welcome(session):
                raise PrintProxyError(f"the token of agent {client_id!r} was withdrawn")
        instruction = pb.PrintInstruction(request_id=request_id, pdf_data=pdf, params=params)
        fingerprint = await asyncio.to_thread(wire.fingerprint, instruction)
        answered = self._answered.setdefault(request_id, asyncio.Event())
        if await self.records.add_request(request_id, client_id, fingerprint, timeout):
            if client_id in self.agents:
                self.agents[client_id].send(pb.ServerMessage(print=instruction))
            else:
                await self._never_sent(client_id, request_id)
        return await self._own(self._result(request_id, answered, timeout))

    def check_size(self, size: int) -> None:
        if size > self.max_document_bytes:
            raise PrintProxyError(
                f"the PDF has {size} bytes; the limit is {self.max_document_bytes}"
            )

    async def _result(self, request_id: str, answered: asyncio.Event, timeout: float) -> Request:
        request = await self.records.request(request_id)
        if request and request.state is State.PENDING:
            try:
                async with asyncio.timeout(timeout):
                    await answered.wait()
            except TimeoutError:
                await self.records.stop_waiting(request_id)
            request = await self.records.request(request_id)
        assert request
        return request

    def _own(self, work: Coroutine[None, None, T]) -> asyncio.Task[T]:
        """A task that gets to finish before the records are closed."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _bind(self) -> grpc.aio.Server:
        handler = grpc.stream_stream_rpc_method_handler(
            self._serve, pb.ClientMessage.FromString, pb.ServerMessage.SerializeToString
        )
        server = grpc.aio.server(
            handlers=[grpc.method_handlers_generic_handler(wire.SERVICE, {wire.METHOD: handler})],
            options=[("grpc.so_reuseport", 0)],  # or two controllers share the agents between them
        )
        try:
            if self._credentials:
                self.port = server.add_secure_port(self._listen, self._credentials)
            else:
                self.port = server.add_insecure_port(self._listen)
        except RuntimeError as error:
            raise PrintProxyError(
                f"cannot listen on {self._listen}: it is in use, or not this machine's address"
            ) from error
        return server

    async def _stop(self, server: grpc.aio.Server) -> None:
        for session in self.agents.values():
            session.end(grpc.StatusCode.UNAVAILABLE, "the controller is shutting down")
        await server.stop(grace=1)
        await self.records.stop_waiting()
        for answered in list(self._answered.values()):
            answered.set()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _serve(self, _: AsyncIterator[pb.ClientMessage], context: Context) -> None:
        # gRPC cancels this task when the peer vanishes; the stream's own task gets to tidy up.
        session = await greet(context, self.records, self._anonymous, 3 * self._ping_interval)
        try:
            await asyncio.shield(self._own(self._converse(session)))
        finally:
            session.end(grpc.StatusCode.UNAVAILABLE, "the connection was lost")
        code, reason = session.ended.result()
        context.set_code(code)
        context.set_details(reason)

    async def _converse(self, session: Session) -> None:
        client_id = session.client_id
        if earlier := self.agents.get(client_id):
            earlier.end(grpc.StatusCode.ABORTED, "another stream has taken this client id")
        self.agents[client_id] = session
        log.info("agent_connected", client_id=client_id, printers=len(session.printers))
        parts = (session.read_all(self._record), session.write_all(), self._watch(session))
        tasks = [asyncio.create_task(part) for part in parts]
        for task in tasks:
            task.add_done_callback(lambda _: session.end(grpc.StatusCode.OK, "the stream ended"))
        _, reason = await session.ended
        if self.agents.get(client_id) is session:
            del self.agents[client_id]
        for task in tasks:
            task.cancel()
        for ending in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(ending, Exception):
                reason = str(ending)
        log.info("agent_disconnected", client_id=client_id, reason=reason)
        for request_id in session.unsent_requests():
            await self._never_sent(client_id, request_id)

    async def _watch(self, session: Session) -> None:
        while True:
            await asyncio.sleep(self._ping_interval)
            if session.is_silent:
                return session.end(grpc.StatusCode.UNAVAILABLE, "the agent stopped answering")
            if await self._still_welcome(session):
                session.send(pb.ServerMessage(ping=pb.Ping(nonce=uuid.uuid4().hex)))

    async def _still_welcome(self, session: Session) -> bool:
        if session.token and await self.records.token_owner(session.token) != session.client_id:
            session.end(grpc.StatusCode.UNAUTHENTICATED, "the token was withdrawn")
            return False
        return True

    async def _never_sent(self, client_id: str, request_id: str) -> None:
        message = "the agent disconnected before the job was sent; nothing printed"
        await self._record(client_id, pb.PrintResult(request_id=request_id, message=message))

    async def _record(self, client_id: str, result: pb.PrintResult) -> None:
        await self.records.add_result(client_id, result)
        request = await self.records.request(result.request_id)
        if request and request.client_id == client_id:
            log.info("result", request_id=request.id, state=request.state.value)
            if answered := self._answered.get(request.id):
                answered.set()
