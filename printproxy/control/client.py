"""Talks to the running daemon. These calls block."""

import json
import socket
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from printproxy.archive.job import Job
from printproxy.archive.layout import Layout
from printproxy.archive.listing import Entry
from printproxy.archive.records import Fields
from printproxy.control.address import CHECK_SECONDS, LOAN_SECONDS, socket_path
from printproxy.errors import PrintProxyError
from printproxy.local_socket import connected
from printproxy.settings import Settings

ANSWER_SECONDS = 10


class NotSubmittedError(PrintProxyError):
    """The daemon has none of the document."""


class OutcomeUnknownError(PrintProxyError):
    """The daemon may have the document. Only the ledger can tell, by its remote id."""


def daemon_status(settings: Settings) -> Fields | None:
    """None if the daemon is not running."""
    try:
        with _connected(settings) as sock:
            return _ask(sock, {"command": "status"})
    except (FileNotFoundError, ConnectionError):
        return None
    except TimeoutError:
        raise PrintProxyError("printproxy is running but does not answer: restart it") from None


def waiting_in_spool(settings: Settings, layouts: Iterable[Layout]) -> list[Entry]:
    """The jobs that have waited long and are not in the ledger yet, oldest first."""
    routes: Fields = {}
    with suppress(OSError, PrintProxyError):  # `status` is the one to report that
        routes = (daemon_status(settings) or {}).get("routes", {})
    route_ids = {route.archive_name: route.id for route in settings.proxy_configs}
    entries = [
        Entry(layout, Job.from_fields(job), [])
        for layout in layouts
        for job in routes.get(route_ids.get(layout.name, ""), {}).get("waiting_jobs", ())
    ]
    return sorted(entries, key=lambda entry: entry.job.started_at)


def check_printer(settings: Settings, route_id: str) -> Fields | None:
    """Have the daemon probe it now. None if the daemon is not running."""
    try:
        with _connected(settings) as sock:
            sock.settimeout(settings.connect_timeout + CHECK_SECONDS + ANSWER_SECONDS)
            report = _ask(sock, {"command": "check", "route": route_id})
    except (FileNotFoundError, ConnectionError):
        return None
    if refusal := report.get("error"):
        raise PrintProxyError(refusal)
    return report


def submit(
    settings: Settings, route_id: str, document: Path, remote_id: str, timeout: float | None = None
) -> Job:
    """Print the document in its turn, and return the ledger's record of it.

    The daemon spools all of it first, so a caller that dies midway prints nothing. In
    store_forward mode a job that has to wait comes back `QUEUED`.
    """
    request = {"command": "print", "route": route_id, "remote_id": remote_id}
    begun = False
    try:
        with document.open("rb") as file, _connected(settings) as sock:
            if refusal := _ask(sock, {**request, "bytes": document.stat().st_size}).get("error"):
                raise NotSubmittedError(refusal)
            begun = True
            sock.settimeout(timeout)
            sock.sendfile(file)
            sock.shutdown(socket.SHUT_WR)
            return Job.from_fields(_answer(sock)["job"])
    except OSError as error:
        if begun:
            raise OutcomeUnknownError(f"lost printproxy while it had the job: {error}") from None
        raise NotSubmittedError(f"cannot hand the job to printproxy: {error}") from None


@contextmanager
def borrowed_printer(settings: Settings, route_id: str) -> Iterator[None]:
    """Tills wait while the caller talks to the printer directly. A stopped daemon has none."""
    with ExitStack() as loan:
        with suppress(FileNotFoundError, ConnectionError):
            sock = loan.enter_context(_connected(settings))
            sock.settimeout(LOAN_SECONDS + ANSWER_SECONDS)
            if refusal := _ask(sock, {"command": "borrow", "route": route_id}).get("error"):
                raise PrintProxyError(f"{refusal}: try again in a moment")
        yield


def _connected(settings: Settings) -> AbstractContextManager[socket.socket]:
    return connected(socket_path(settings), ANSWER_SECONDS)


def _ask(sock: socket.socket, request: Fields) -> Fields:
    sock.sendall(json.dumps(request).encode() + b"\n")
    return _answer(sock)


def _answer(sock: socket.socket) -> Fields:
    with sock.makefile("rb") as stream:
        line = stream.readline()
    if not line.endswith(b"\n"):
        raise ConnectionResetError("it closed the connection")
    answer: Fields = json.loads(line)
    return answer
