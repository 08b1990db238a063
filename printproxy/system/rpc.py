"""How printproxy's processes talk to each other, over unix sockets.

A message is one line of JSON. If it has `attached`, a list of sizes, those bytes follow the line.
A request names its `command`. Any answer may be `{"error": ...}` instead, which the caller raises.
"""

import asyncio
import json
import os
import socket
import socketserver
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, Self, TypeVar

from printproxy.system import disk
from printproxy.system.errors import PrintProxyError

Json = dict[str, Any]
Attachment = bytes | IO[bytes]
H = TypeVar("H")
BACKLOG, REQUEST_SECONDS = 128, 10
LONGEST_LINE, MOST_ATTACHED = 32 << 20, 512 << 20
# What a request with a missing or mistyped field makes its handler raise.
_BAD_REQUEST = (ValueError, LookupError, TypeError)


class RefusalError(PrintProxyError):
    """The other process answered with an error."""


class Message(NamedTuple):
    fields: Json
    attached: list[bytes]


class Channel:
    """One end of a connection. Its calls block, and raise ConnectionError once it is closed."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock, self._incoming = sock, sock.makefile("rb")

    @classmethod
    def to(cls, path: Path, timeout: float | None) -> Self:
        sock = socket.socket(socket.AF_UNIX)
        try:
            sock.settimeout(timeout)
            with _short_name(path) as name:
                sock.connect(name)
        except OSError:
            sock.close()
            raise
        return cls(sock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._incoming.close()
        self.sock.close()

    def ask(self, request: Json, attached: Sequence[Attachment] = ()) -> Message:
        with suppress(BrokenPipeError, ConnectionResetError):  # it may refuse without reading all
            self.send(request, attached)
        return self.receive()

    def send(self, fields: Json, attached: Sequence[Attachment] = ()) -> None:
        """A file is sent from its start, without passing through memory."""
        sizes = [
            len(one) if isinstance(one, bytes) else os.fstat(one.fileno()).st_size
            for one in attached
        ]
        self.sock.sendall(_encode({**fields, "attached": sizes} if sizes else fields))
        for one, size in zip(attached, sizes, strict=True):
            if isinstance(one, bytes):
                self.sock.sendall(one)
            elif size and self.sock.sendfile(one, 0, size) < size:
                raise ConnectionAbortedError("a file shrank while it was being sent")

    def receive(self) -> Message:
        fields = _decode(self._incoming.readline(LONGEST_LINE))
        if "error" in fields:
            raise RefusalError(str(fields["error"]))
        sizes = fields.pop("attached", [])
        attached = [self._incoming.read(size) for size in sizes]
        if list(map(len, attached)) != sizes:
            raise ConnectionResetError("it closed the connection")
        return Message(fields, attached)


Handler = Callable[[Channel, Message], Json]


def answer(caller: Channel, commands: Mapping[str, Handler]) -> None:
    """One request. Its handler may send messages of its own before the one that it returns."""
    request = caller.receive()
    try:
        caller.send(_handler(commands, request.fields)(caller, request))
    except (PrintProxyError, OSError, *_BAD_REQUEST) as error:
        caller.send(_refusal(error))


@contextmanager
def serving(path: Path, commands: Mapping[str, Handler], patience: float) -> Iterator[None]:
    """Each caller gets a thread, and `patience` seconds for each read and write."""

    class Caller(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            self.request.settimeout(patience)
            with suppress(OSError, RefusalError), Channel(self.request) as caller:
                answer(caller, commands)

    server = socketserver.ThreadingUnixStreamServer("", Caller, bind_and_activate=False)
    server.socket.close()
    server.socket, server.daemon_threads = listening(path), True
    with server:
        threading.Thread(target=server.serve_forever, name=path.name, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class LoopChannel:
    """A caller, seen from an event loop. Its handler reads what is attached, if it wants it."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock, self._unread, self._loop = sock, bytearray(), asyncio.get_running_loop()

    async def send(self, fields: Json) -> None:
        await self._loop.sock_sendall(self.sock, _encode(fields))

    async def read(self, size: int) -> bytes:
        while len(self._unread) < size:
            await self._read_more()
        data, self._unread = bytes(self._unread[:size]), self._unread[size:]
        return data

    async def receive(self) -> Json:
        while not self._unread.count(b"\n") and len(self._unread) < LONGEST_LINE:
            await self._read_more()
        return _decode(await self.read(self._unread.find(b"\n") + 1))

    async def _read_more(self) -> None:
        if not (data := await self._loop.sock_recv(self.sock, 1 << 20)):
            raise ConnectionResetError("it closed the connection")
        self._unread += data


LoopHandler = Callable[[LoopChannel, Json], Awaitable[Json]]


async def serve_on_loop(listener: socket.socket, commands: Mapping[str, LoopHandler]) -> None:
    """Until it is cancelled."""

    async def serve(sock: socket.socket) -> None:
        with sock, suppress(OSError):
            caller = LoopChannel(sock)
            async with asyncio.timeout(REQUEST_SECONDS):
                request = await caller.receive()
            try:
                await caller.send(await _handler(commands, request)(caller, request))
            except (PrintProxyError, *_BAD_REQUEST) as error:
                await caller.send(_refusal(error))

    listener.setblocking(False)
    async with asyncio.TaskGroup() as callers:
        while True:
            try:
                sock, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # out of descriptors, for now
                await asyncio.sleep(1)
            else:
                callers.create_task(serve(sock))


def listening(path: Path) -> socket.socket:
    """Only its owner, and root, can connect."""
    listener = socket.socket(socket.AF_UNIX)
    try:
        disk.remove(path)
        with _short_name(path) as name:
            listener.bind(name)
        path.chmod(0o600)
        listener.listen(BACKLOG)
    except OSError:
        listener.close()
        raise
    return listener


def _handler(commands: Mapping[str, H], request: Json) -> H:
    if (command := str(request.get("command"))) not in commands:
        raise PrintProxyError(f"unknown command {command!r}")
    return commands[command]


def _refusal(error: Exception) -> Json:
    is_worded = isinstance(error, PrintProxyError | OSError)
    return {"error": str(error) if is_worded else f"bad request: {error!r}"}


def _encode(fields: Json) -> bytes:
    return json.dumps(fields).encode() + b"\n"


def _decode(line: bytes) -> Json:
    if not line.endswith(b"\n"):
        raise ConnectionResetError("it closed the connection")
    with suppress(ValueError, RecursionError, TypeError, AttributeError):
        fields: Json = json.loads(line)
        sizes = fields.get("attached", [])
        if (
            all(isinstance(size, int) and size >= 0 for size in sizes)
            and sum(sizes) <= MOST_ATTACHED
        ):
            return fields
    raise ConnectionAbortedError("it sent something that is not a message")


@contextmanager
def _short_name(path: Path) -> Iterator[str]:
    """A name for the socket that fits the 107-byte limit, however deep its folder is."""
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
