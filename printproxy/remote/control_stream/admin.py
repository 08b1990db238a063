"""The Unix socket by which commands reach a running controller.

A request is one line of JSON, followed by a PDF of the stated size if it prints. The answer is
one line of JSON. Whoever can open the socket may print, so it is private to its owner.
"""

import asyncio
import contextlib
import dataclasses
import json
import socket
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from printproxy.errors import PrintProxyError
from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.control_stream.controller import Controller
from printproxy.remote.control_stream.session import Session

_SOCKET = "controller.sock"
_PING_SECONDS = 3


@contextlib.asynccontextmanager
async def serve(controller: Controller, state: Path) -> AsyncIterator[None]:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(EOFError, OSError, ValueError):
            try:
                reply = {"answer": await _act(controller, reader)}
            except (PrintProxyError, UnicodeError) as error:
                reply = {"error": str(error)}
            writer.write(json.dumps(reply).encode() + b"\n")
            await writer.drain()

    path = state / _SOCKET
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            path.unlink(missing_ok=True)
            listener.bind(str(path))
            path.chmod(0o600)  # before it listens
        except OSError as error:
            raise PrintProxyError(f"cannot open {path}: {error}") from error
        with contextlib.closing(await asyncio.start_unix_server(answer, sock=listener)):
            yield


async def _act(controller: Controller, reader: asyncio.StreamReader) -> Any:
    asked = json.loads(await reader.readline())
    if asked["action"] == "agents":
        return await asyncio.gather(*map(_describe, controller.agents.values()))
    controller.check_size(asked["size"])
    request = await controller.print(
        asked["agent"],
        await reader.readexactly(asked["size"]),
        pb.PrintParams(**asked["params"]),
        request_id=asked["request_id"],
        timeout=asked["timeout"],
    )
    return dataclasses.asdict(request)


async def _describe(session: Session) -> dict[str, Any]:
    try:
        ping_ms = round(await session.ping(_PING_SECONDS) * 1000, 1)
    except PrintProxyError:
        ping_ms = None
    printers = [
        json_format.MessageToDict(
            printer, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
        )
        for printer in session.printers
    ]
    identity = {key: getattr(session, key) for key in ("client_id", "hostname", "version")}
    return {**identity, "ping_ms": ping_ms, "printers": printers}


def ask(state: Path, request: dict[str, Any], document: Path | None = None) -> Any:
    """The controller's answer, or None if it went away first. This blocks."""
    with contextlib.ExitStack() as stack:
        connection = stack.enter_context(socket.socket(socket.AF_UNIX))
        try:
            pdf = stack.enter_context(document.open("rb")) if document else None
        except OSError as error:
            raise PrintProxyError(f"cannot read {document}: {error.strerror}") from error
        try:
            connection.connect(str(state / _SOCKET))
        except OSError as error:
            raise PrintProxyError(
                f"cannot reach a controller with --state {state}: {error.strerror or error}"
            ) from error
        size = document.stat().st_size if document else 0
        with contextlib.suppress(ConnectionError):  # it refuses a large document unread
            connection.sendall(json.dumps({**request, "size": size}).encode() + b"\n")
            if pdf:
                connection.sendfile(pdf)
        try:
            reply = json.loads(stack.enter_context(connection.makefile("rb")).readline())
        except (ConnectionError, ValueError):
            return None
    if "error" in reply:
        raise PrintProxyError(reply["error"])
    return reply["answer"]
