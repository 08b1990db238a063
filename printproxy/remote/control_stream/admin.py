"""The Unix socket by which commands reach a running controller.

Whoever can open it may print, so it is private to its owner.
"""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.control_stream.controller import Controller
from printproxy.remote.control_stream.session import Session
from printproxy.system import rpc
from printproxy.system.errors import PrintProxyError
from printproxy.system.rpc import Channel, Json, LoopChannel

_SOCKET = "controller.sock"
_PING_SECONDS = 3


@contextlib.asynccontextmanager
async def serve(controller: Controller, state: Path) -> AsyncIterator[None]:
    async def agents(caller: LoopChannel, asked: Json) -> Json:
        return {"answer": await asyncio.gather(*map(_describe, controller.agents.values()))}

    async def print_pdf(caller: LoopChannel, asked: Json) -> Json:
        (size,) = asked["attached"]
        controller.check_size(size)
        request = await controller.print(
            asked["agent"],
            await caller.read(size),
            pb.PrintParams(**asked["params"]),
            request_id=asked["request_id"],
            timeout=asked["timeout"],
        )
        return {"answer": dataclasses.asdict(request)}

    try:
        listener = rpc.listening(state / _SOCKET)
    except OSError as error:
        raise PrintProxyError(f"cannot open {state / _SOCKET}: {error}") from error
    with listener:
        commands: dict[str, rpc.LoopHandler] = {"agents": agents, "print": print_pdf}
        serving = asyncio.create_task(rpc.serve_on_loop(listener, commands))
        try:
            yield
        finally:
            serving.cancel()
            await asyncio.gather(serving, return_exceptions=True)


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
        try:
            pdfs = [stack.enter_context(document.open("rb"))] if document else []
        except OSError as error:
            raise PrintProxyError(f"cannot read {document}: {error.strerror}") from error
        try:
            controller = stack.enter_context(Channel.to(state / _SOCKET, timeout=None))
        except OSError as error:
            raise PrintProxyError(
                f"cannot reach a controller with --state {state}: {error.strerror or error}"
            ) from error
        try:
            return controller.ask(request, pdfs).fields["answer"]
        except ConnectionError:
            return None
