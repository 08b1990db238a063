"""One job: its page, its picture and its files."""

import re

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from printproxy.archive.layout import CLEAN_TEXT, DUMP, PDF, RAW
from printproxy.archive.listing import Entry
from printproxy.console import integrity, paper
from printproxy.console.feed import caught_up
from printproxy.console.pages import page
from printproxy.monitor.desk import current_view
from printproxy.search.content import intact_file, wait_for_writer
from printproxy.search.index import Index
from printproxy.settings import Settings

VIEWS = {"paper": CLEAN_TEXT, "text": CLEAN_TEXT, "commands": DUMP}
DOWNLOADS = {
    "pdf": (PDF, "application/pdf"),
    "txt": (CLEAN_TEXT, "text/plain"),
    "raw": (RAW, "application/octet-stream"),
}
BYTES_SHOWN = 300_000


def job_page(request: Request) -> Response:
    settings: Settings = request.app.state.settings
    entry = _current(request)
    if damaged := entry.damaged():
        wait_for_writer(entry.layout)  # it may have been rendered just now
        entry = _current(request)
        wait_for_writer(entry.layout)
        damaged = entry.damaged()
    if (view := request.query_params.get("view", "paper")) not in VIEWS:
        raise HTTPException(404)
    strips = paper.strips(entry) if view == "paper" else []
    text = b"" if strips else intact_file(entry, VIEWS[view]) or b""
    problems = (current_view(settings) or {}).get("problems", ())
    return page(
        "job",
        entry=entry,
        printer=settings.printer_label(entry.layout.name),
        view=view,
        strips=strips[: paper.MOST_STRIPS],
        text=text[:BYTES_SHOWN].decode(errors="replace"),
        is_shortened=len(strips) > paper.MOST_STRIPS or len(text) > BYTES_SHOWN,
        downloads=[
            kind
            for kind, (suffix, _) in DOWNLOADS.items()
            if suffix in entry.files and suffix not in damaged
        ],
        needs_attention=any(problem["job_id"] == entry.job.job_id for problem in problems),
        checks=integrity.checks(settings, entry, damaged),
    )


def job_picture(request: Request) -> Response:
    # The page that shows it has just brought the index up to date.
    entry = Index(request.app.state.settings).entry(request.path_params["job_id"])
    if not (entry and (png := paper.picture(entry, request.path_params["strip"]))):
        raise HTTPException(404)
    # Its address holds the PDF's hash, so a new rendering has a new one.
    return Response(png, media_type="image/png", headers={"cache-control": "private, max-age=3600"})


def job_file(request: Request) -> Response:
    entry, kind = _current(request), request.path_params["kind"]
    if kind not in DOWNLOADS or DOWNLOADS[kind][0] not in entry.files:
        raise HTTPException(404, "This job has no such file.")
    suffix, media_type = DOWNLOADS[kind]
    if (content := intact_file(entry, suffix)) is None:
        raise HTTPException(409, "This file is missing, or is not the one that the ledger records.")
    name = re.sub(r"[^\w.-]", "_", (entry.job.stem or "").rpartition("/")[2], flags=re.ASCII)
    headers = {"content-disposition": f'attachment; filename="{name}{suffix}"'}
    return Response(content, media_type=media_type, headers=headers)


def _current(request: Request) -> Entry:
    index = Index(request.app.state.settings)
    share = caught_up(index)
    if entry := index.entry(request.path_params["job_id"]):
        return entry
    if share < 1:
        raise HTTPException(503, "The archive is still being indexed. Try again in a minute.")
    raise HTTPException(404, "The archive has no receipt with this id.")
