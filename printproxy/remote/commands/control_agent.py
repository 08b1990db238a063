import asyncio
import logging
import socket
from pathlib import Path
from typing import Annotated

import structlog
import typer

from printproxy.archive.printers import load_site_settings
from printproxy.archive.storage import become_archive_owner
from printproxy.remote.addresses import is_loopback, split_address
from printproxy.remote.control_stream.agent import Agent, ControllerAccess, Timing
from printproxy.remote.control_stream.dispatcher import Limits
from printproxy.remote.control_stream.security import Tls, read_token
from printproxy.remote.destinations.configured import exposed_printers, state_folder
from printproxy.remote.jobs.journal import Journal
from printproxy.remote.signals import stop_requested
from printproxy.settings import Settings
from printproxy.system.errors import UsageError
from printproxy.system.logs import configure_logs

log = structlog.get_logger()


def command(
    ctx: typer.Context,
    address: Annotated[
        str | None, typer.Argument(metavar="[HOST:PORT]", help="Default: CONTROL_ADDRESS.")
    ] = None,
    client_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: CONTROL_CLIENT_ID, or the host name.")
    ] = None,
    token_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: CONTROL_TOKEN_FILE.")
    ] = None,
    ca_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: CONTROL_CA_FILE.")
    ] = None,
    cert_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: CONTROL_CERT_FILE.")
    ] = None,
    key_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: CONTROL_KEY_FILE.")
    ] = None,
    plaintext: Annotated[bool, typer.Option("--plaintext", help="Do without TLS.")] = False,
) -> None:
    """Print the PDFs that a gRPC controller sends, on REMOTE_PRINTERS."""
    settings = load_site_settings(ctx.obj)
    if not (address := address or settings.control_address):
        raise UsageError("name the controller: give HOST:PORT, or set CONTROL_ADDRESS")
    split_address(address)
    tls = Tls(
        ca_file or settings.control_ca_file,
        cert_file or settings.control_cert_file,
        key_file or settings.control_key_file,
    )
    plaintext = plaintext or settings.control_plaintext
    if plaintext and tls != Tls():
        raise UsageError("plaintext uses no certificates: choose one or the other")
    token_file = token_file or settings.control_token_file
    link = ControllerAccess(
        address=address,
        client_id=client_id or settings.control_client_id or socket.gethostname(),
        credentials=None if plaintext else tls.for_agent(),
        token=read_token(token_file) if token_file else None,
    )
    configure_logs()
    logging.getLogger("httpx").setLevel(logging.WARNING)  # or each scan logs a line
    if plaintext and not is_loopback(address):
        log.warning("plaintext", risk="documents and the token cross the network unencrypted")
    if not settings.remote_printers:
        log.warning("no_printers", fix="list routes or CUPS queues in REMOTE_PRINTERS")
    asyncio.run(_serve(settings, link))


async def _serve(settings: Settings, link: ControllerAccess) -> None:
    site = exposed_printers(settings)
    become_archive_owner(settings)
    limits = Limits(
        document_bytes=settings.control_max_document_bytes,
        copies=settings.control_max_copies,
        retries=settings.control_max_retries,
    )
    timing = Timing(
        refresh=settings.control_refresh_interval,
        shutdown_grace=settings.shutdown_grace_seconds,
        journal_age=settings.remote_journal_days * 86400,
    )
    with Journal(state_folder(settings), f"control/{link.address.lower()}") as journal:
        await Agent(link, site, journal, limits, timing).run(stop_requested())
