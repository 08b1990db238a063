import sys
from typing import Annotated

import typer

from printproxy import clock
from printproxy.archive import disk
from printproxy.archive.layout import CLEAN_TEXT, RAW
from printproxy.archive.listing import Entry
from printproxy.errors import PrintProxyError, UsageError
from printproxyctl.output import AsJson, JobId, say, say_json
from printproxyctl.site import open_site


def command(
    ctx: typer.Context,
    job: JobId,
    raw: Annotated[bool, typer.Option("--raw", help="Write the job's bytes instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show one job: its facts, its files and its clean text. Exits 1 if a file is damaged."""
    site = open_site(ctx)
    entry = site.find(job)
    if entry.damaged():
        with site.store(entry.layout).still():  # it may have been rendered just now
            entry = site.find(job)
            damaged = entry.damaged()
    else:
        damaged = []
    path = None if CLEAN_TEXT in damaged else entry.path(CLEAN_TEXT)
    text = disk.read_file(path).decode() if path else None
    if raw:
        if RAW in damaged:
            raise PrintProxyError(
                "the job's RAW contradicts the ledger: see `printproxyctl verify`"
            )
        if sys.stdout.isatty():
            raise UsageError("--raw writes printer commands: redirect them to a file")
        sys.stdout.buffer.write(entry.raw())
    elif as_json:
        history = [record.fields for record in entry.history[1:]]
        say_json({**entry.to_fields(), "damaged": damaged, "text": text, "history": history})
    else:
        _describe(entry, site.settings.printer_label(entry.layout.name), damaged)
        if text:
            print()
            say(text.rstrip())
    if damaged:
        raise typer.Exit(1)


def _describe(entry: Entry, printer: str, damaged: list[str]) -> None:
    job, rendering = entry.job, entry.rendering or {}
    acknowledged = "unknown" if job.acknowledged_bytes is None else job.acknowledged_bytes
    facts = [
        ("Job", job.job_id),
        ("State", job.state),
        ("Time", clock.local(job.started_at)),
        ("Printer", f"{printer} ({job.printer_endpoint})"),
        ("From", job.remote_id or job.client),
        ("Bytes", f"{job.client_bytes} received, {acknowledged} acknowledged by the printer"),
        ("Ended by", job.boundary_reason),
        ("Error", job.error),
        ("Content", job.inline_hex and f"prints nothing: {job.inline_hex[:120]}"),
        ("Rendering", job.stem and rendering.get("status", "pending")),
        *(("", error) for error in rendering.get("errors", ())),
        ("Files", entry.deleted and "deleted by retention"),
        *(
            ("DAMAGED" if suffix in damaged else "File", entry.path(suffix))
            for suffix in sorted(entry.files)
        ),
        *(
            (record.type.title(), f"{clock.local(note['at'])} {note['operator']}: {note['reason']}")
            for record in entry.history
            if "operator" in (note := record.fields)
        ),
    ]
    for label, value in facts:
        if value:
            say(f"{label:<10} {value}")
