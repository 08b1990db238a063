"""Fills the templates. Everything put into one is escaped."""

import hashlib
import zlib
from datetime import datetime, timedelta
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.responses import HTMLResponse

from printproxy.archive.ledger.job import State
from printproxy.receipts.store.receipt import Receipt
from printproxy.system.ages import age_of, ago
from printproxy.system.terminal import counted

STATIC = Path(__file__).with_name("static")

# Each state's tone and its name for an owner, then what it means.
STATES = {
    State.SENT_UNCONFIRMED: ("good", "Sent", "The printer received every byte."),
    State.UNKNOWN_PRINT_STATE: ("warn", "Unconfirmed", "It may not have come out whole."),
    State.DUPLEX_ABORTED: ("bad", "Not printed", "Nothing reached the printer."),
    State.PARTIAL: ("bad", "Cut short", "The job did not arrive whole."),
    State.QUARANTINED: ("bad", "Quarantined", "The stored data contradicts the ledger."),
    State.QUEUED: ("warn", "Waiting", "It will print by itself: do not reprint it."),
    State.SEND_ARMED: ("warn", "About to be sent", "The printer is being connected to."),
    State.SENDING: ("warn", "Sending", "It is on its way to the printer."),
    State.FAILED_BEFORE_SEND: ("bad", "Not sent yet", "The printer could not be reached."),
}


def _local(utc_stamp: str, layout: str) -> str:
    return datetime.fromisoformat(utc_stamp).astimezone().strftime(layout)


def _day(utc_stamp: str) -> str:
    day = datetime.fromisoformat(utc_stamp).astimezone().date()
    names = {timedelta(0): "Today", timedelta(1): "Yesterday"}
    return names.get(datetime.now().astimezone().date() - day, f"{day:%A} {day.day} {day:%B %Y}")


def _edition(receipt: Receipt) -> str:
    """Changes when its picture may have."""
    return f"{len(receipt.entries)}.{zlib.crc32((receipt.text or '').encode(errors='replace')):x}"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "local": _local,
    "day": _day,
    "ago": lambda stamp: ago(age_of(stamp)),
    "counted": counted,
    "edition": _edition,
}
_templates.globals |= {
    "states": STATES,
    # In the addresses of the static files, so that browsers can keep them until they change.
    "edition": hashlib.sha256(
        b"".join(file.read_bytes() for file in sorted(STATIC.iterdir()))
    ).hexdigest()[:10],
}


def html(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.html").render(values)


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(html(template, **values).encode(errors="replace"), status)
