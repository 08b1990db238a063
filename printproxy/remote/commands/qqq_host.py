import signal
import socket
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import structlog
import typer

from printproxy.remote.addresses import is_loopback, split_address
from printproxy.remote.qqq.host.accounts import new_secret, read_admin_tokens
from printproxy.remote.qqq.host.app import build_app
from printproxy.remote.qqq.host.server import Server
from printproxy.remote.qqq.host.state import Host
from printproxy.system import disk
from printproxy.system.errors import PrintProxyError, UsageError
from printproxy.system.logs import configure_logs

SHORTEST_SAFE_TOKEN = 20
log = structlog.get_logger()


def command(
    state: Annotated[Path, typer.Option(metavar="DIR", help="The host's database and documents.")],
    admin_token_file: Annotated[
        Path,
        typer.Option(metavar="FILE", help="Lines of TOKEN or TENANT TOKEN. Created if missing."),
    ],
    listen: Annotated[str, typer.Option(metavar="ADDR:PORT")] = "127.0.0.1:8631",
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The host's certificate chain.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its key, unless that file holds it.")
    ] = None,
    keep_days: Annotated[
        int, typer.Option(metavar="N", min=0, max=36500, help="How long a job can be retried.")
    ] = 7,
    legacy_enrollment: Annotated[
        bool, typer.Option(help="Whether a code alone, with no user, enrolls a device.")
    ] = True,
) -> None:
    """Run a QQQ host, which queues jobs for connectors. Without TLS it serves loopback only."""
    address = split_address(listen)
    if not tls_cert and (tls_key or not is_loopback(listen)):
        raise UsageError("give --tls-cert and --tls-key, or listen on loopback behind a TLS proxy")
    configure_logs()
    tokens = _admin_tokens(admin_token_file)
    with closing(Host(state, tokens, timedelta(days=keep_days), legacy_enrollment)) as host:
        server = Server(host, build_app(host), tls_cert, tls_key)
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        try:
            listener = socket.create_server(address, family=family)
        except OSError as error:
            raise PrintProxyError(f"cannot listen on {listen}: {error.strerror}") from None
        # Inherited by each connection. asyncio would not set it on a socket that it was given.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        place = f"{listen.rpartition(':')[0]}:{listener.getsockname()[1]}"
        log.info("listening", origin=f"{'https' if tls_cert else 'http'}://{place}")
        # uvicorn raises the signal again once it has shut down, which would look like a crash.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, server.handle_exit)
        server.run([listener])


def _admin_tokens(path: Path) -> dict[str, str]:
    if not path.exists():
        disk.ensure_folder(path.absolute().parent)
        disk.write_file(path, [f"{new_secret()}\n".encode()])
        disk.flush_folder(path.absolute().parent)
        log.info("created an admin token", file=str(path))
    tokens = read_admin_tokens(path)
    if path.stat().st_mode & 0o007 or min(map(len, tokens)) < SHORTEST_SAFE_TOKEN:
        log.warning("an admin token is short, or its file is open to all users", file=str(path))
    return tokens
