"""An export's table of receipts, in which nothing is a formula to any spreadsheet."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import IO

from printproxy.archive.layout import CLEAN_TEXT, PDF, RAW
from printproxy.archive.listing import Entry
from printproxy.proof.export_format import receipt_member

COLUMNS = "time,utc,printer,job_id,state,first_line,bytes,raw_sha256,pdf,text,raw,note"
HEADING = codecs.BOM_UTF8 + f"{COLUMNS}\r\n".encode()  # without the mark Excel garbles accents
FIRST_LINE_CHARS = 80
_MARK = re.compile(r"\[.*\]")  # the renderer's, for a logo and the like
_FORMULA_OR_NUMBER = re.compile(r"[=+\-@＝＋－＠\"]|\d+(e\d+)?$")


def row(entry: Entry, printer: str, copies: Mapping[str, IO[bytes]]) -> bytes:
    job, stem = entry.job, entry.job.stem or ""
    files = (
        receipt_member(entry.layout.name, stem + suffix) if stem + suffix in copies else ""
        for suffix in (PDF, CLEAN_TEXT, RAW)
    )
    cells = [
        f"{datetime.fromisoformat(job.started_at).astimezone():%Y-%m-%d %H:%M:%S}",
        job.started_at,
        _as_text(printer),
        _as_text(job.job_id),
        job.state,
        _as_text(_first_line(copies.get(stem + CLEAN_TEXT))),
        job.client_bytes,
        job.client_sha256,
        *files,
        ", ".join(_notes(entry, copies)),
    ]
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue().encode()


def _notes(entry: Entry, copies: Mapping[str, IO[bytes]]) -> Iterable[str]:
    if entry.deleted:
        yield "files deleted by retention"
    elif f"{entry.job.stem}{RAW}" not in copies:
        yield "the original was lost to damage"
    elif not entry.rendering:
        yield "no text or PDF yet"
    if not entry.prints:
        yield "prints nothing"


def _first_line(text: IO[bytes] | None) -> str:
    if not text:
        return ""
    text.seek(0)
    lines = text.read(4096).decode(errors="ignore").splitlines()
    worded = (line for line in lines if any(map(str.isalnum, line)) and not _MARK.fullmatch(line))
    return " ".join(next(worded, "").split())[:FIRST_LINE_CHARS]


def _as_text(cell: str) -> str:
    # Where the comma is the decimal mark, a semicolon would start a new cell even inside quotes.
    cell = "".join(char if char.isprintable() and char != ";" else " " for char in cell).strip()
    return f"'{cell}" if _FORMULA_OR_NUMBER.match(cell) else cell
