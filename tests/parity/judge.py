"""Never worse than the cable, as pure functions from what was observed to a list of faults."""

import re
from collections import defaultdict

from tests.parity import exemptions
from tests.parity.observations import ArchivedJob
from tests.rig import POLL

BANNER, CUT = b" FOR proxy-", b"\x1dV"
# Commands and rows, or what there is of them: one connection to the printer may carry many jobs.
_UNITS = re.compile(rb"\x1b@|\x1bt.|\x1dV.|\n|.[^<\n\x10\x1b\x1d]*", re.DOTALL)


def tickets_of(schedule):
    return [(till, ticket) for till in schedule.tills for ticket in till.tickets]


def paper_faults(schedule, cable, proxied):
    """The clauses that compare the paper, which a second cable could meet too."""
    faults = []
    for till, ticket in tickets_of(schedule):
        copies = ticket.copies_on(proxied.paper)
        if copies > exemptions.copies_allowed(ticket, proxied):
            faults.append(f"{ticket.label} was printed {copies} times")
        if ticket.is_whole_on(proxied.paper):
            code_page = ticket.code_page_on(proxied.paper)
            # A power cut may have swallowed the till's one selection of its code page.
            if code_page != till.code_page and not exemptions.power_cut_during(ticket, proxied):
                faults.append(f"{ticket.label} has code page {code_page}, not {till.code_page}")
        elif ticket.is_whole_on(cable.paper) and not exemptions.may_differ_from_the_cable(
            schedule, till, ticket, proxied
        ):
            fate = "cut short or mixed" if copies else "lost"
            faults.append(f"{ticket.label} was whole on the cable, but was {fate}")
    return faults


def proxy_faults(schedule, proxied, archive, guests=()):
    """The clauses that only a proxy can meet: no silent loss, no false alarm, a full archive.

    `guests` is the archive of the printer that this one is the backup of.
    """
    faults = [
        f"{ticket.label} is not whole on paper, with no error at its till and no alert"
        for till, ticket in tickets_of(schedule)
        if not _is_accounted_for(schedule, till, ticket, proxied, archive)
    ]
    if not proxied.incidents:
        faults += [f"nothing went wrong, yet: {job.alert}" for job in archive if job.alert]
    faults += [
        f"{ticket.label} came out of the backup under no banner"
        for _, ticket in tickets_of(schedule)
        if any(
            ticket.mark in piece and BANNER not in piece for piece in proxied.on_backup.split(CUT)
        )
    ]
    handed_over = [ArchivedJob(job.sent_to_backup) for job in guests]
    if missing := _not_archived(proxied.received, [*archive, *handed_over]):
        faults.append(f"the printer got bytes that are not in the archive, such as {missing[0]}")
    return faults


def _is_accounted_for(schedule, till, ticket, run, archive):
    jobs = [job for job in archive if ticket.mark in job.raw]
    return (
        ticket.is_whole_on(run.paper)
        or run.attempts[ticket.label][-1].error  # a till whose retry went well believes it printed
        or any(job.alert for job in jobs)
        or exemptions.vanished_in_the_printer(schedule, till, ticket, run, jobs)
        or exemptions.never_reached_the_daemon(schedule, till, ticket, run, jobs)
        or exemptions.written_after_a_missed_reset(till, ticket, run, jobs, archive)
    )


def _not_archived(received, archive):
    sessions = defaultdict(bytes)
    for job in archive:
        sessions[job.session] += job.raw
    kept = b"".join(sessions.values())
    units = {unit for stream in received for unit in _UNITS.findall(stream.replace(POLL, b""))}
    return sorted(unit for unit in units if unit not in kept)
