"""The front page: printers, alerts, and the newest receipts that fit the search."""

import hashlib
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response

from printproxy.archive.ledger.job import State
from printproxy.archive.ledger.layout import all_layouts
from printproxy.archive.printers import identified
from printproxy.console import paper
from printproxy.console.pages import STATES, html, page
from printproxy.monitor.client import current_view, update_receipts
from printproxy.receipts.search.query import Query
from printproxy.receipts.store.receipt import Receipt
from printproxy.receipts.store.store import ReceiptStore, ledger_sizes
from printproxy.settings import Settings
from printproxy.system.errors import UsageError
from printproxy.system.period import DAYS_AGO, Period

CARDS, LINES_SHOWN, TEXT_SHOWN = 24, 3, 1500
FILTERS = ("q", "since", "until", "printer", "state")


@dataclass(frozen=True)
class Card:
    receipt: Receipt  # or a drawer opening
    printer: str
    strips: list[paper.PaperStrip]
    text: str  # in place of a picture
    lines: list[list[tuple[str, bool]]]


def printers(settings: Settings) -> dict[str, str]:
    names = [route.archive_name for route in settings.proxy_configs]
    names += [layout.name for layout in all_layouts(settings)]
    return {name: settings.printer_label(name) for name in map(settings.printer_of, names)}


def archives_of(settings: Settings, printer: str) -> list[str]:
    """`printer` is a key of `printers`, or empty for all."""
    others = (layout.name for layout in all_layouts(settings))
    return (
        [printer, *(name for name in others if settings.printer_of(name) == printer)]
        if printer
        else []
    )


def caught_up(request: Request) -> float:
    """The share that is indexed. That takes minutes at first, so a page does only a little."""
    store: ReceiptStore = request.app.state.receipts
    if not store.is_writable:
        update_receipts(request.app.state.settings)
    return store.catch_up_briefly()


def front_page(request: Request) -> Response:
    """The page's script asks again with the `version` that it has, and gets 204 until it is old."""
    settings: Settings = request.app.state.settings
    view = current_view(settings)
    health = html("health", view=view)
    now = (health, ledger_sizes(settings), time.strftime("%F"))
    version = hashlib.sha256(ascii(now).encode()).hexdigest()[:16]
    if request.headers.get("x-version") == version:
        return Response(status_code=204)

    settings = identified(settings)  # archives may have been joined since the console started
    asked = {name: request.query_params.get(name, "").strip() for name in FILTERS}
    if (day := request.query_params.get("day")) is not None:
        asked |= {"since": day, "until": day}
    dates = {end: _as_date(asked[end]) for end in ("since", "until")}
    day = next((name for name in ("", *DAYS_AGO) if set(dates.values()) == {_as_date(name)}), None)

    def address(**changes: object) -> str:
        return "/?" + urlencode({name: value for name, value in (asked | changes).items() if value})

    values: dict[str, Any] = {"view": view, "printers": printers(settings)}
    values |= {"asked": asked, "dates": dates, "day": day}
    try:
        query, after = _query(settings, asked), _place(request.query_params.get("after", "0"))
        share = caught_up(request)
        results = request.app.state.receipts.search(query, CARDS, after)
    except UsageError as mistake:
        return page("feed", 400, **values, version=version, mistake=str(mistake))
    cards = [
        _card(settings, hit, list(islice(results.lines(hit), LINES_SHOWN))) for hit in results.hits
    ]
    notes = results.caveats
    if share < 1:
        notes.append(f"Only {share:.0%} of the archive is indexed so far: receipts may be missing.")
    return page(
        "feed",
        **values,
        version=version if share == 1 else "",
        mistake=None,
        cards=cards,
        notes=notes,
        older=results.more and address(after=results.hits[-1].row.place),
        newest=after and address(),
    )


def _as_date(typed: str) -> str:
    """A date field cannot hold "today"."""
    if typed not in DAYS_AGO:
        return typed
    return str(datetime.now().astimezone().date() - timedelta(days=DAYS_AGO[typed]))


def _query(settings: Settings, asked: dict[str, str]) -> Query:
    if asked["state"] and asked["state"] not in STATES:
        raise UsageError(f"{asked['state']!r} is not a state of a job")
    state = State(asked["state"]) if asked["state"] else None
    period = Period.parse(asked["since"], asked["until"])
    return Query(
        asked["q"],
        period,
        archives_of(settings, asked["printer"]),
        state,
        with_drawer_openings=True,
    )


def _place(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 18):
        raise UsageError("this link to older receipts is not complete")
    return int(text)


def _card(settings: Settings, receipt: Receipt, lines: list[list[tuple[str, bool]]]) -> Card:
    text, printer = (receipt.text or "")[:TEXT_SHOWN], settings.printer_label(receipt.row.archive)
    return Card(receipt, printer, paper.strips(receipt), text, lines)
