"""The site and the operator, as a command finds them."""

import getpass
import os

import structlog
import typer

from printproxy.actions.site import Site
from printproxy.archive.ledger.events import Actor
from printproxy.archive.storage import become_archive_owner
from printproxy.settings import DEFAULT_CONFIG
from printproxy.system.workers import SOCKET_VARIABLE, WORKER_SOCKET


def open_site(ctx: typer.Context, *, writing: bool = False) -> Site:
    """For `writing`, root becomes the archive's owner once it has read the key."""
    # The library's logs would mix with a command's own output.
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    if ctx.obj == DEFAULT_CONFIG and WORKER_SOCKET.is_socket():
        os.environ.setdefault(SOCKET_VARIABLE, str(WORKER_SOCKET))
    site = Site.open(ctx.obj)
    if writing:
        become_archive_owner(site.settings)
    return site


def operator(reason: str = "") -> Actor:
    """Call it before giving up root."""
    return Actor(os.environ.get("SUDO_USER") or getpass.getuser(), reason)
