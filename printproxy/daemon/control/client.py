"""Talks to the running daemon. These calls block."""

import io
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.job import Job
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.listing import Entry
from printproxy.archive.ledger.records import Fields
from printproxy.daemon.control.address import CHECK_SECONDS, LOAN_SECONDS, socket_path
from printproxy.settings import Settings
from printproxy.system.errors import PrintProxyError
from printproxy.system.rpc import Channel, RefusalError

ANSWER_SECONDS = 10


class NotSubmittedError(PrintProxyError):
    """The daemon has none of the document."""


class OutcomeUnknownError(PrintProxyError):
    """The daemon may have the document. Only the ledger can tell, by its remote id."""


def daemon_status(settings: Settings) -> Fields | None:
    """None if the daemon is not running."""
    try:
        return _ask(settings, {"command": "status"})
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
    probing = settings.connect_timeout + CHECK_SECONDS
    return _ask(settings, {"command": "check", "route": route_id}, extra_seconds=probing)


def learn_head_width(settings: Settings, route_id: str) -> Fields | None:
    """The route's report, with `has_narrow_head` known if it can be. None with no daemon."""
    return _ask(settings, {"command": "head", "route": route_id})


def submit(
    settings: Settings,
    route_id: str,
    document: Path | bytes,
    remote_id: str,
    timeout: float | None = None,
    *,
    facts: Fields | None = None,
    stays_home: bool = False,
) -> Job:
    """Print the document in its turn, and return the ledger's record of it.

    The daemon spools all of it first, so a caller that dies midway prints nothing. In
    store_forward mode a job that has to wait comes back `QUEUED`. `facts` are recorded with the
    job, and one that `stays_home` is never given to a backup printer.
    """
    request = {"command": "print", "route": route_id, "remote_id": remote_id}
    begun, more = False, {"facts": facts or {}, "stays_home": stays_home}
    try:
        opened = io.BytesIO(document) if isinstance(document, bytes) else document.open("rb")
        with opened as file, _connected(settings) as daemon:
            daemon.ask({**request, **more, "bytes": file.seek(0, io.SEEK_END)})
            begun = True
            daemon.sock.settimeout(timeout)
            file.seek(0)
            daemon.sock.sendfile(file)
            daemon.sock.shutdown(socket.SHUT_WR)
            return Job.from_fields(daemon.receive().fields["job"])
    except RefusalError as refusal:
        raise (OutcomeUnknownError if begun else NotSubmittedError)(str(refusal)) from None
    except OSError as error:
        if begun:
            raise OutcomeUnknownError(f"lost printproxy while it had the job: {error}") from None
        raise NotSubmittedError(f"cannot hand the job to printproxy: {error}") from None


def redirect(settings: Settings, route_id: str, to: str | None, actor: Actor) -> Fields | None:
    """Send its tickets to that route, or with None end that. None if the daemon is not running."""
    try:
        with _connected(settings) as daemon:
            request = {"command": "redirect", "route": route_id, "to": to}
            return daemon.ask({**request, **actor.to_fields()}).fields
    except (FileNotFoundError, ConnectionError):
        return None


@contextmanager
def borrowed_printer(settings: Settings, route_id: str) -> Iterator[None]:
    """Tills wait while the caller talks to the printer directly. A stopped daemon has none."""
    with ExitStack() as loan:
        with suppress(FileNotFoundError, ConnectionError):
            daemon = loan.enter_context(_connected(settings))
            daemon.sock.settimeout(LOAN_SECONDS + ANSWER_SECONDS)
            try:
                daemon.ask({"command": "borrow", "route": route_id})
            except RefusalError as refusal:
                raise PrintProxyError(f"{refusal}: try again in a moment") from None
        yield


def _ask(settings: Settings, request: Fields, extra_seconds: float = 0) -> Fields | None:
    """None if the daemon is not running."""
    try:
        with _connected(settings) as daemon:
            daemon.sock.settimeout(ANSWER_SECONDS + extra_seconds)
            return daemon.ask(request).fields
    except (FileNotFoundError, ConnectionError):
        return None


def _connected(settings: Settings) -> Channel:
    return Channel.to(socket_path(settings), ANSWER_SECONDS)
