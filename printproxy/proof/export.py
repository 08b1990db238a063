"""Writes a period's receipts as a signed zip."""

import hashlib
import heapq
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import IO

from printproxy import clock
from printproxy.archive.keys import Keyring
from printproxy.archive.layout import Layout, all_layouts
from printproxy.archive.store import Store
from printproxy.archive.verify import Progress
from printproxy.errors import PrintProxyError
from printproxy.period import Period
from printproxy.proof import export_format as form
from printproxy.proof import export_index, signing
from printproxy.proof.inspection import chunks_of, scratch_file
from printproxy.proof.stretch import Stretch
from printproxy.settings import Settings


def write_export(
    settings: Settings,
    keyring: Keyring,
    layouts: Sequence[Layout],
    period: Period,
    out: IO[bytes],
    progress: Progress = lambda *_: None,
) -> int:
    """Returns the number of receipts. The signature comes last, and not at all after an error."""
    now = clock.stamp()
    period = Period(period.since, min(period.until, now))
    stretches = [Stretch(Store(layout, keyring), period) for layout in layouts]
    if not (total := sum(len(stretch.receipts) for stretch in stretches)):
        raise PrintProxyError("there is no receipt in that period, so nothing to export")
    labels = {layout.name: settings.printer_label(layout.name) for layout in layouts}
    in_order = heapq.merge(
        *([(*job, n) for job in sorted(found.receipts)] for n, found in enumerate(stretches))
    )
    with zipfile.ZipFile(out, "w") as archive, scratch_file() as index:
        index.write(export_index.HEADING)
        for done, (started_at, job_id, n) in enumerate(in_order):
            entry, copies = stretches[n].take(job_id, form.SUFFIXES)
            index.write(export_index.row(entry, labels[entry.layout.name], copies))
            for path, copy in copies.items():
                with copy:
                    member = form.receipt_member(entry.layout.name, path)
                    _add(archive, member, _chunks(copy), started_at)
            progress("Receipts", done, total)
        parts = {form.README: [form.README_TEXT.encode()], form.INDEX: _chunks(index)}
        parts |= {form.ledger_member(found.layout.name): found.lines() for found in stretches}
        statement = form.Export(
            at=now,
            since=_with_offset(period.since) if period.since else None,
            until=_with_offset(period.until),
            printers=labels,
            other_printers=any(other.name not in labels for other in all_layouts(settings)),
            files={name: _add(archive, name, chunks, now) for name, chunks in parts.items()},
            damage=[
                form.Damage.model_validate(vars(finding))
                for stretch in stretches
                for finding in stretch.acknowledged_damage()
            ],
        )
        _add(archive, form.SIGNATURE, [signing.sign(keyring, statement)], now)
    return total


def _add(archive: zipfile.ZipFile, name: str, chunks: Iterable[bytes], at: str) -> str:
    when = datetime.fromisoformat(at).astimezone()
    # A box without a clock battery may wake in 1970, which a zip cannot say.
    member = zipfile.ZipInfo(name, (min(max(when.year, 1980), 2107), *when.timetuple()[1:6]))
    member.compress_type, digest = zipfile.ZIP_DEFLATED, hashlib.sha256()
    with archive.open(member, "w") as file:
        for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return chunks_of(file)


def _with_offset(utc_stamp: str) -> str:
    return datetime.fromisoformat(utc_stamp).astimezone().isoformat()
