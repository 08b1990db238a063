"""Printing a ticket again, as a new job that says so.

The steps are in the order that a crash can interrupt safely. A hold on the original becomes an
alert before the reprint is sent, and the alert ends only once the daemon has the reprint.
"""

import secrets
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from printproxy.actions.errors import NothingToPrintError, PrinterNotReadyError, StillPrintingError
from printproxy.actions.originals import Original, find_original, never_printed
from printproxy.actions.printers import Printers, requested_by, require_compatible, submit
from printproxy.actions.site import Site
from printproxy.actions.tickets import ack
from printproxy.archive.ledger import queue
from printproxy.archive.ledger.changes import record_change
from printproxy.archive.ledger.events import Actor, JobEvent
from printproxy.archive.ledger.job import Job
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.listing import Entry, find_remote
from printproxy.archive.ledger.records import Fields
from printproxy.archive.ledger.timeline import Timelines
from printproxy.printers.dialects import known
from printproxy.receipts.reprinting import banners
from printproxy.receipts.reprinting.task import ComposeTask, Medium, compose
from printproxy.settings import ProxyConfig
from printproxy.system import disk
from printproxy.system.errors import UsageError
from printproxy.system.locks import locked
from printproxy.system.workers import Worker

LOCK = "reprints"
REPEAT_SECONDS = 10


@dataclass(frozen=True)
class Reprint:
    printer: str  # the archive's name of the one that it comes out of
    is_late: bool  # it is headed LATE, and not COPY
    was_repeat: bool = False  # it had just been asked for, so nothing more was printed
    is_waiting: bool = False  # the daemon has it, and the printer has yet to take it


def reprint(site: Site, actor: Actor, ticket: str, to: str | None = None) -> Reprint:
    """`ticket` is a job's id or a receipt's. With no printer, it goes where its own tickets go."""
    asked_at = datetime.now(UTC)  # on a busy box, getting to look at it can take longer than a tap
    disk.ensure_folder(lock := site.settings.spool_dir / LOCK)
    with locked(lock):
        printers, asked = Printers(site), site.find(ticket)
        original = find_original(site, asked.job.reprint_of or ticket)
        own = _own_route(site, original.first.layout)
        target = _target(site, printers, own, to)
        if earlier := _just_made(site, printers, actor, original, target, asked_at):
            return earlier
        printers.require_ready(target)
        is_late = _is_late(original, asked.job)
        data = _composed(site, printers, original, own, target, is_late=is_late)
        failed_reprints = [asked] if asked.job.reprint_of else []
        for entry in (*original.covered, *failed_reprints):
            _end_hold(site, actor, entry)
        remote_id = f"reprint {secrets.token_hex(8)}"
        facts = {"reprint_of": original.id, "is_late": is_late, **requested_by(actor)}
        job = submit(site, target, data, remote_id, facts, stays_home=True)
        if job and never_printed(job) and not job.is_queued:
            ack(site, actor, [job.job_id])  # the original's alert stands for both
            said = f"{target.name} did not take it ({job.error or job.boundary_reason})"
            raise PrinterNotReadyError(said, target.archive_name, "unreachable")
        made = {"of": original.id, "as": remote_id, "on": target.archive_name, "is_late": is_late}
        _record(site, actor, original, failed_reprints, made)
        return Reprint(target.archive_name, is_late, is_waiting=not job or job.is_queued)


def _own_route(site: Site, layout: Layout) -> ProxyConfig | None:
    archive = site.settings.printer_of(layout.name)
    return next((one for one in site.settings.proxy_configs if one.archive_name == archive), None)


def _target(site: Site, printers: Printers, own: ProxyConfig | None, to: str | None) -> ProxyConfig:
    if to:
        target = site.settings.route(to)
        require_compatible(own or target, target)
        return target
    if not own:
        raise UsageError("its printer is no longer configured: choose one with --to")
    return printers.taking_tickets_of(own)


def _earlier_reprints(original: Original) -> list[JobEvent]:
    """Their records, newest first."""
    names = original.id, original.first.job.job_id
    history = original.first.history[::-1]
    return [one for one in history if one.type == "reprint" and one.fields["of"] in names]


def _is_late(original: Original, asked: Job) -> bool:
    """Nothing of it has been on paper yet, not even as a reprint."""
    if asked.reprint_of:
        return bool(asked.is_late) and never_printed(asked)
    return never_printed(original.first.job) and not _earlier_reprints(original)


def _just_made(
    site: Site,
    printers: Printers,
    actor: Actor,
    original: Original,
    target: ProxyConfig,
    asked_at: datetime,
) -> Reprint | None:
    """The reprint that a second tap, or a second person at the same alert, is asking for again."""
    last = next(iter(_earlier_reprints(original)), None)
    if not last or last.fields["on"] != target.archive_name:
        return None
    repeat = Reprint(target.archive_name, last.fields["is_late"], was_repeat=True)
    if last.fields["as"] in printers.report(target)["remote_ids"]:
        return replace(repeat, is_waiting=True)
    layout = Layout.of(site.settings, target.archive_name)
    if not (entry := find_remote(layout, last.fields["as"], site.keyring)) or entry.job.alert:
        return None
    if entry.job.is_queued:
        return replace(repeat, is_waiting=True)
    is_same_request = last.actor == actor or last.fields["cleared_alert"]
    seconds_later = (asked_at - datetime.fromisoformat(last.at)).total_seconds()
    return repeat if is_same_request and seconds_later < REPEAT_SECONDS else None


def _composed(
    site: Site,
    printers: Printers,
    original: Original,
    own: ProxyConfig | None,
    target: ProxyConfig,
    *,
    is_late: bool,
) -> bytes:
    settings, first = site.settings, original.first
    former = Medium(
        command_set=known.ESCPOS.name, options=settings.render_options(first.layout.name)
    )
    if own != target:
        printers.learn_head_width(target)
    task = ComposeTask(
        source=printers.medium(own) if own else former,
        target=printers.medium(target),
        banner=banners.for_reprint(
            settings.language,
            settings.calendar.local(Timelines(site.keyring)[first.layout].of_job(first.job).at),
            is_late=is_late,
            printer=None if own == target else settings.printer_label(first.layout.name),
        ),
        modes=original.modes,
        is_same_device=first.job.printer_endpoint == str(target.printer) and not first.job.backup,
    )
    with Worker() as worker:
        if not (data := compose(worker, task, original.before, original.data, original.blobs)):
            raise NothingToPrintError(f"{original.id} puts nothing on paper")
    return data


def _end_hold(site: Site, actor: Actor, entry: Entry) -> None:
    if entry.job.is_queued and not queue.strand(site.store(entry.layout), entry.job.job_id, actor):
        raise StillPrintingError(
            f"job {entry.job.job_id} is being printed, or just was: look at the printer first"
        )


def _record(site: Site, actor: Actor, original: Original, more: list[Entry], made: Fields) -> None:
    """On the first job, and on each whose alert the reprint answers."""
    settled = {entry.job.job_id: entry for entry in (*original.covered, *more)}
    had_alert = any(entry.job.alert or entry.job.is_queued for entry in settled.values())
    fields = {**made, "cleared_alert": had_alert, **actor.to_fields()}
    for job_id, entry in {original.first.job.job_id: original.first, **settled}.items():
        changes = {"alert": False, "reprinted_as": made["as"]} if job_id in settled else {}
        with site.store(entry.layout).committing() as commit:
            record_change(commit, "reprint", entry.job, changes, **fields)
