"""One receipt, or all those of one job: the page, the pictures and the files."""

import re
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from printproxy.archive.ledger.layout import CLEAN_TEXT, DUMP, PDF, RAW
from printproxy.archive.ledger.listing import Entry
from printproxy.archive.printers import identified
from printproxy.console import integrity, paper
from printproxy.console.feed import caught_up
from printproxy.console.pages import page
from printproxy.monitor.client import current_view
from printproxy.receipts.store.receipt import Receipt
from printproxy.receipts.store.store import ReceiptStore

VIEWS = ("paper", "text", "commands")
DOWNLOADS = {
    "pdf": (PDF, "application/pdf"),
    "txt": (CLEAN_TEXT, "text/plain"),
    "raw": (RAW, "application/octet-stream"),
}
CHARACTERS_SHOWN, RECEIPTS_SHOWN = 300_000, 50


@dataclass(frozen=True)
class Subject:
    """What an address names."""

    entries: list[Entry]
    leading: Entry
    receipts: list[Receipt]
    is_whole_job: bool  # then the job's archived files show just this

    @property
    def text(self) -> str:
        return "\n[Cut]\n\n".join(receipt.text for receipt in self.receipts if receipt.text)

    def has_archived(self, suffix: str) -> bool:
        return self.is_whole_job and suffix in self.leading.files


def job_page(request: Request) -> Response:
    settings, subject = identified(request.app.state.settings), _subject(request)
    if any(entry.damaged() for entry in subject.entries):
        subject.leading.wait_for_writer()  # it may have been rendered just now
        subject = _subject(request)
        subject.leading.wait_for_writer()
    if (view := request.query_params.get("view", "paper")) not in VIEWS:
        raise HTTPException(404)
    damaged = [suffix for entry in subject.entries for suffix in entry.damaged()]
    sheets = [(one, paper.strips(one)) for one in subject.receipts[:RECEIPTS_SHOWN]]
    sheets = [(receipt, strips) for receipt, strips in sheets if strips]
    text = subject.text
    if view == "commands":
        text = b"".join(one.intact(DUMP) or b"" for one in subject.entries).decode(errors="replace")
    is_drawn = view == "paper" and bool(sheets)
    is_long = any(len(strips) > paper.MOST_STRIPS for _, strips in sheets)
    is_long |= len(subject.receipts) > RECEIPTS_SHOWN
    job_ids = {entry.job.job_id for entry in subject.entries}
    problems = (current_view(settings) or {}).get("problems", ())
    return page(
        "job",
        subject=subject,
        here=request.url.path,
        printer=settings.printer_label(subject.leading.layout.name),
        view=view,
        sheets=[(one, strips[: paper.MOST_STRIPS]) for one, strips in sheets if is_drawn],
        text=text[:CHARACTERS_SHOWN],
        is_shortened=is_long if is_drawn else len(text) > CHARACTERS_SHOWN,
        downloads=[
            kind
            for kind, (suffix, _) in DOWNLOADS.items()
            if (suffix not in damaged if subject.has_archived(suffix) else sheets)
        ],
        alerted=[problem["job_id"] for problem in problems if problem["job_id"] in job_ids],
        checks=integrity.checks(settings, subject.entries, damaged),
    )


def receipt_picture(request: Request) -> Response:
    # The page that shows it has just brought the store up to date.
    store: ReceiptStore = request.app.state.receipts
    receipt, number = store.find(request.path_params["id"]), request.path_params["strip"]
    if not receipt or number >= len(strips := paper.strips(receipt)[: paper.MOST_STRIPS]):
        raise HTTPException(404)
    strip = strips[number]
    if not (png := store.draw([receipt], "png", (strip.page, strip.top, strip.height))):
        raise HTTPException(404)
    # Its address changes when the receipt grows or is rendered again.
    return Response(png, media_type="image/png", headers={"cache-control": "private, max-age=3600"})


def job_file(request: Request) -> Response:
    subject, kind = _subject(request), request.path_params["kind"]
    if kind not in DOWNLOADS:
        raise HTTPException(404, "This receipt has no such file.")
    suffix, media_type = DOWNLOADS[kind]
    if subject.has_archived(suffix):
        content = subject.leading.intact(suffix)
    elif any(receipt.row.paper for receipt in subject.receipts):
        content = _made_now(request.app.state.receipts, subject, suffix)
    else:
        raise HTTPException(404, "This receipt has no such file.")
    if content is None:
        raise HTTPException(409, "This file is missing, or is not the one that the ledger records.")
    stem = (subject.leading.job.stem or "").rpartition("/")[2]
    name = re.sub(
        r"[^\w.-]", "_", stem if subject.is_whole_job else subject.receipts[0].id, flags=re.A
    )
    headers = {"content-disposition": f'attachment; filename="{name}{suffix}"'}
    return Response(content, media_type=media_type, headers=headers)


def _made_now(store: ReceiptStore, subject: Subject, suffix: str) -> bytes | None:
    if suffix == PDF:
        return store.draw(subject.receipts, "pdf")
    return subject.text.encode() if suffix == CLEAN_TEXT else subject.receipts[0].raw()


def _subject(request: Request) -> Subject:
    store: ReceiptStore = request.app.state.receipts
    share, wanted = caught_up(request), request.path_params["id"]
    if receipt := store.find(wanted):
        is_whole_job = len(receipt.entries) == 1 == len(store.of_job(receipt.main.job.job_id))
        return Subject(receipt.entries, receipt.leading, [receipt], is_whole_job)
    if entry := store.entry(wanted):
        return Subject([entry], entry, store.of_job(wanted), is_whole_job=True)
    if share < 1:
        raise HTTPException(503, "The archive is still being indexed. Try again in a minute.")
    raise HTTPException(404, "The archive has no receipt with this id.")
