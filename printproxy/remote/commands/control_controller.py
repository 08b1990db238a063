import asyncio
from pathlib import Path
from typing import Annotated

import structlog
import typer

from printproxy.remote.addresses import is_loopback
from printproxy.remote.control_stream import admin, wire
from printproxy.remote.control_stream.controller import DEFAULT_ADDRESS, Controller
from printproxy.remote.control_stream.security import Tls
from printproxy.remote.control_stream.terminal import StateFolder
from printproxy.remote.signals import stop_requested
from printproxy.system.errors import UsageError
from printproxy.system.logs import configure_logs

log = structlog.get_logger()


def command(
    state: StateFolder,
    listen: Annotated[str, typer.Option(metavar="ADDR:PORT")] = DEFAULT_ADDRESS,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The controller's certificate chain.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its key.")] = None,
    client_ca: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Require certificates that this signed.")
    ] = None,
    plaintext: Annotated[bool, typer.Option("--plaintext", help="Do without TLS.")] = False,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Admit agents with no token; loopback only.")
    ] = False,
    max_document_bytes: Annotated[
        int, typer.Option(metavar="N", min=1, max=512 << 20, help="Refuse a larger PDF.")
    ] = wire.MAX_DOCUMENT_BYTES,
) -> None:
    """Run the gRPC server that agents connect to."""
    tls = Tls(client_ca, tls_cert, tls_key)
    if plaintext and tls != Tls():
        raise UsageError("--plaintext uses no certificates: choose one or the other")
    controller = Controller(
        state,
        listen,
        tls=None if plaintext else tls,
        anonymous=anonymous,
        max_document_bytes=max_document_bytes,
    )
    configure_logs()
    if plaintext and not is_loopback(listen):
        log.warning("plaintext", risk="documents and tokens cross the network unencrypted")

    async def serve() -> None:
        stop = stop_requested()
        async with controller, admin.serve(controller, state):
            log.info("listening", address=f"{listen.rpartition(':')[0]}:{controller.port}")
            await stop.wait()

    asyncio.run(serve())
