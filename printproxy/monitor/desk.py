"""Where processes without the key ask the monitor. Each message is one line of JSON.

{}  ->  its latest view of the site
{"printer": …, "records": [[offset, hash], …]}  ->  {"authentic": whether all of them are}
"""

import json
import socketserver
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from printproxy.archive.keys import Keyring
from printproxy.archive.layout import all_layouts
from printproxy.archive.listing import Entry
from printproxy.archive.records import Fields
from printproxy.local_socket import connected, serving
from printproxy.search.content import records_at
from printproxy.settings import Settings
from printproxy.status import Problem

# The console's own folder, because its unit sees little else of the spool.
FOLDER = "console"
SOCKET = f"{FOLDER}/monitor.sock"
PATIENCE_SECONDS, REQUEST_BYTES = 5, 1 << 20


def current_view(settings: Settings) -> Fields | None:
    """None if no monitor is running."""
    return _ask(settings, {})


def is_authentic(settings: Settings, entry: Entry) -> bool | None:
    places = [[record.offset, record.hash] for record in entry.history]
    answer = _ask(settings, {"printer": entry.layout.name, "records": places})
    return answer["authentic"] if answer else None


def webhook_problems(settings: Settings) -> list[Problem]:
    """The ones that only the monitor can know of, or its absence."""
    if not (settings.alert_webhook_url or settings.receipt_webhook_url):
        return []
    if not (view := current_view(settings)):
        message = "no webhook is being sent: start printproxy-monitor, or `printproxyctl monitor`"
        return [Problem.of("monitor", message)]
    return [Problem(**problem) for problem in view["problems"] if problem["kind"] == "webhook"]


def open_desk(
    settings: Settings, keyring: Keyring, view: Callable[[], Fields]
) -> AbstractContextManager[None]:
    class Clerk(socketserver.StreamRequestHandler):
        timeout = PATIENCE_SECONDS

        def handle(self) -> None:
            with suppress(OSError, ValueError, LookupError, TypeError):
                request = json.loads(self.rfile.readline(REQUEST_BYTES))
                answer = _vouch(settings, keyring, request) if request else view()
                self.wfile.write(json.dumps(answer).encode() + b"\n")

    return serving(settings.spool_dir / SOCKET, Clerk)


def _vouch(settings: Settings, keyring: Keyring, request: Fields) -> Fields:
    layout = {layout.name: layout for layout in all_layouts(settings)}[request["printer"]]
    found = records_at(layout, (offset for offset, _ in request["records"]))
    signed = [[record.offset, record.hash] for record in found if record.is_authentic(keyring)]
    return {"authentic": signed == request["records"]}


def _ask(settings: Settings, request: Fields) -> Fields | None:
    with (
        suppress(OSError, ValueError),
        connected(settings.spool_dir / SOCKET, PATIENCE_SECONDS) as sock,
    ):
        sock.sendall(json.dumps(request).encode() + b"\n")
        with sock.makefile("rb") as answer:
            return dict(json.loads(answer.readline()))
    return None
