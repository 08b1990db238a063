"""What must hold once a route has recovered, judged by what the tills sent and the printer got.

Tickets are told apart by their first line, so give each its own.
"""

from collections import Counter, defaultdict
from itertools import pairwise

from printproxy.archive.ledger.job import DUPLEX, State
from printproxy.archive.ledger.open_jobs import OpenJobs
from printproxy.archive.spool.spool import TORN
from tests.rig import POLL

MAYBE_PRINTED = {State.SENT_UNCONFIRMED, State.UNKNOWN_PRINT_STATE, State.PARTIAL}


def title(data):
    return data.partition(b"\n")[0]


def assert_verifies(site):
    findings = site.findings()
    assert not findings, f"looks like tampering: {findings[:5]}"


def assert_promises(site, sent, printed, accepted=()):
    """`sent` and `printed` hold each connection's bytes, in order. Returns the entries."""
    assert_verifies(site)
    entries = site.entries()
    ids = [entry.job.job_id for entry in entries]
    ids += [other for entry in entries for other, _ in entry.history[0].fields.get("repeats", ())]
    assert len(ids) == len(set(ids)), "a job is recorded twice"
    alerts = {job.job_id for job in OpenJobs(site.store()).refresh().alerts}

    sessions, polls = defaultdict(list), 0
    for entry in entries:
        job = entry.job
        assert job.state is not State.QUARANTINED, f"a crash or a fault was taken for damage: {job}"
        assert not job.retry_allowed, f"left waiting: {job}"
        if entry.raw() == POLL:
            polls += 1 + len(entry.history[0].fields.get("repeats", ()))
            continue
        assert job.state is State.SENT_UNCONFIRMED or job.job_id in alerts, f"no alert: {job}"
        is_whole = entry.raw() in sent
        assert not (is_whole and job.state is State.DUPLEX_ABORTED), f"whole, but dropped: {job}"
        if job.boundary_reason != TORN:
            sessions[job.session_id].append(entry)
    assert printed.count(POLL) <= polls <= sent.count(POLL), "status requests are miscounted"

    tickets = {title(data): data for data in sent}
    got = {title(data): data for data in printed if data != POLL}
    copies = Counter(title(data) for data in printed if data != POLL)
    assert all(n == 1 for n in copies.values()), f"printed twice: {copies.most_common(1)}"
    archived = {}
    for parts in sessions.values():
        raw, start = b"".join(part.raw() for part in parts), 0
        name = title(raw)
        assert name not in archived, f"archived twice: {name}"
        assert tickets[name].startswith(raw), f"archived bytes that nobody sent: {name}"
        archived[name] = raw
        for part in parts:
            end, on_paper = start + part.job.client_bytes, len(got.get(name, b""))
            if part.job.state is State.SENT_UNCONFIRMED:
                assert on_paper >= end, f"called sent, but the printer lacks some: {name}"
            elif part.job.state not in MAYBE_PRINTED or part.job.forwarded_bytes == 0:
                assert on_paper <= start, f"called unprinted, but the printer has some: {name}"
            start = end
    for name, data in got.items():
        assert archived.get(name, b"").startswith(data), f"printed, but not archived: {name}"
    if site.settings.delivery_mode != DUPLEX:
        _assert_queue_kept(sessions, tickets, got, accepted)
    for ticket in accepted:
        assert archived.get(title(ticket)) == ticket, f"accepted, then lost: {title(ticket)}"
    return entries


def _assert_queue_kept(sessions, tickets, got, accepted):
    by_title = {title(parts[0].raw()): parts[0] for parts in sessions.values()}
    printed = [by_title[name].job for name in got]
    for earlier, later in pairwise(printed):
        came_first = later.client_fin_received and later.ended_at < earlier.started_at
        assert not came_first, f"printed out of order: {later}"
    for name, entry in by_title.items():
        assert name not in got or entry.raw() == tickets[name], f"half a job was sent: {name}"
    for name in map(title, accepted):
        assert name in by_title, f"accepted, then lost: {name}"
        was_tried = by_title[name].job.state in (State.SENT_UNCONFIRMED, State.UNKNOWN_PRINT_STATE)
        assert was_tried, f"accepted, but never sent: {name}"
