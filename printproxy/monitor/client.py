"""What processes without the key, such as the console, ask of the monitor. These calls block."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from printproxy.archive.ledger.listing import Entry
from printproxy.monitor.status import Problem
from printproxy.settings import Settings
from printproxy.system.errors import PrintProxyError
from printproxy.system.period import Period
from printproxy.system.rpc import Channel, Json, RefusalError

# The console's own folder, because its unit sees little else of the spool.
FOLDER = "console"
ANSWER_SECONDS, EXPORT_SECONDS = 5, 600
_NO_SIGNER = (
    "the service that signs exports does not answer: see `printproxyctl status`, "
    "or use `printproxyctl export`"
)


def socket_path(settings: Settings) -> Path:
    return settings.spool_dir / FOLDER / "monitor.sock"


def current_view(settings: Settings) -> Json | None:
    """None if no monitor is running."""
    return _ask(settings, {"command": "view"})


def is_authentic(settings: Settings, entry: Entry) -> bool | None:
    places = [[record.offset, record.hash] for record in entry.history]
    answer = _ask(settings, {"command": "vouch", "archive": entry.layout.name, "records": places})
    return answer["authentic"] if answer else None


def update_receipts(settings: Settings) -> None:
    """Has the monitor spend a moment on the receipt store."""
    _ask(settings, {"command": "update_receipts"})


def webhook_problems(settings: Settings) -> list[Problem]:
    """The ones that only the monitor can know of, or its absence."""
    if not (settings.alert_webhook_url or settings.receipt_webhook_url):
        return []
    if not (view := current_view(settings)):
        message = "no webhook is being sent: start printproxy-monitor, or `printproxyctl monitor`"
        return [Problem.of("monitor", message)]
    return [Problem(**problem) for problem in view["problems"] if problem["kind"] == "webhook"]


def request_export(settings: Settings, period: Period, archives: Sequence[str]) -> Iterator[bytes]:
    """Waits for the first chunk, so that most refusals are raised here and not while iterating."""
    request = {"command": "export", "period": [period.since, period.until], "archives": archives}
    chunks = _download(settings, request)
    return itertools.chain([next(chunks)], chunks)


def request_public_key(settings: Settings) -> str:
    if not (answer := _ask(settings, {"command": "public_key"})):
        raise PrintProxyError(_NO_SIGNER)
    return str(answer["pem"])


def _download(settings: Settings, request: Json) -> Iterator[bytes]:
    """Only the last message has `done`, so a failure halfway cannot pass for the end."""
    try:
        with Channel.to(socket_path(settings), EXPORT_SECONDS) as monitor:
            message = monitor.ask(request)
            while not message.fields.get("done"):
                yield from message.attached
                message = monitor.receive()
    except OSError:
        raise PrintProxyError(_NO_SIGNER) from None


def _ask(settings: Settings, request: Json) -> Json | None:
    with (
        suppress(OSError, RefusalError),
        Channel.to(socket_path(settings), ANSWER_SECONDS) as monitor,
    ):
        return monitor.ask(request).fields
    return None
