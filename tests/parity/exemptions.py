"""Where less than "as on the cable" is asked of the proxy, and why. There are no other cases.

Each is decided from what happened on the proxy's side, never from the times in the schedule, so a
busy machine moves a ticket into an exemption only if it really moved it into the mishap.
"""

from signal import SIGKILL

from tests.parity.schedule import Mishap
from tests.parity.tickets import FEED_AND_CUT

# The time that a busy daemon is given to notice something before it is held to have known it.
REACTION_SECONDS = 2


def _was_underway(ticket, run, incident, dialed_before):
    """Its connection existed by then, and it had not come out when the incident began."""
    dialed = run.attempts[ticket.label][0].dialed
    return dialed < dialed_before and not ticket.is_whole_on(incident.paper_before)


def _recovery(drop):
    """When TCP has surely sent again: its pauses double, so at most the drop's length later."""
    return drop.ended + (drop.ended - drop.began) + REACTION_SECONDS


def _link_drops(till, run):
    return [drop for drop in run.incidents_of(Mishap.TILL_LINK) if drop.till == till.name]


def power_cut_during(ticket, run):
    """A cut kills the connections of its moment, and a ticket can fall on either side of it.

    The cable may have been a moment ahead, or may have made a new connection sooner. A ticket on
    a connection begun after the cut is not exempt, even while the printer is still off.
    """
    cuts = run.incidents_of(Mishap.POWER_CUT)
    return next((cut for cut in cuts if _was_underway(ticket, run, cut, cut.began)), None)


def restart_during(ticket, run):
    """The promise holds while the proxy runs, and the cable has no restart to compare with."""
    restarts = run.incidents_of(Mishap.RESTART)
    return next((each for each in restarts if _was_underway(ticket, run, each, each.ended)), None)


def raced_the_idle_limit(schedule, till, ticket, run):
    """A printer that hangs up on silence cuts short a ticket whose link drops in its turn.

    The same ticket survives if the drop passes while it waits for its turn. That depends on the
    order of the turns, which may differ between the two sides.
    """
    if not (schedule.personality.idle_reset or schedule.personality.idle_close):
        return False
    first_write = run.attempts[ticket.label][0].first_write
    return first_write is not None and any(
        _was_underway(ticket, run, drop, drop.began) and first_write < _recovery(drop)
        for drop in _link_drops(till, run) + run.incidents_of(Mishap.PRINTER_LINK)
    )


def refused_while_the_printer_was_off(ticket, run):
    """So would a cable have refused it. There its till was held up, and dialed at another time."""
    last, cuts = run.attempts[ticket.label][-1], run.incidents_of(Mishap.POWER_CUT)
    was_refused = last.error and last.first_write is None
    return was_refused and any(
        cut.began < last.ended and last.dialed < cut.ended + REACTION_SECONDS / 2 for cut in cuts
    )


def may_differ_from_the_cable(schedule, till, ticket, run):
    """Such a ticket must still be printed, or refused visibly, or named in an alert."""
    return bool(
        power_cut_during(ticket, run)
        or refused_while_the_printer_was_off(ticket, run)
        or restart_during(ticket, run)
        or raced_the_idle_limit(schedule, till, ticket, run)
    )


def vanished_in_the_printer(schedule, till, ticket, run, jobs):
    """The printer acknowledged every byte and then lost power, and had given no sign of trouble.

    Paper that has been out for a while is such a sign, if the daemon was there to see it and the
    printer shows it. One that sends no FIN shows it only to a probe, which tills can crowd out.
    Nor can any printer be asked while the till that has it is in the middle of its next ticket.
    """
    cut = power_cut_during(ticket, run)
    if not (cut and jobs and jobs[-1].acknowledged):
        return False
    sent = run.attempts[ticket.label][-1].ended
    arrived = max([sent, *(_recovery(d) for d in _link_drops(till, run) if d.began < sent)])
    stuck = any(
        max(empty.began, arrived) + REACTION_SECONDS < cut.began < empty.ended
        for empty in run.incidents_of(Mishap.PAPER_OUT)
    )
    was_watched = not any(
        each.began < cut.ended and sent < each.ended for each in run.incidents_of(Mishap.RESTART)
    )
    shows_it = schedule.personality.answers_status and schedule.personality.sends_fin
    raw = jobs[-1].raw
    next_had_begun = ticket.is_whole_on(raw) and b"<" in raw.rpartition(FEED_AND_CUT)[2]
    return not (stuck and was_watched and shows_it and not next_had_begun)


def never_reached_the_daemon(schedule, till, ticket, run, jobs):
    """The daemon ended without having seen a byte of it, so it has nothing to raise an alert on.

    Either the bytes came in the last instant before a SIGKILL, or the till's link was down, which
    kept the ticket from the old daemon and the old daemon's reset from the till.
    """
    restart, attempt = restart_during(ticket, run), run.attempts[ticket.label][-1]
    if jobs or not restart or attempt.first_write is None:
        return False
    last_instant = restart.began - REACTION_SECONDS < attempt.first_write < restart.gone
    if schedule.restart.signal is SIGKILL and last_instant:
        return True
    return any(
        drop.began < restart.gone and restart.began < _recovery(drop)
        for drop in _link_drops(till, run)
    )


def written_after_a_missed_reset(till, ticket, run, jobs, archive):
    """A power cut lost an earlier ticket, so the daemon raised an alert and reset its till.

    The till's link was down, so it missed the reset and wrote on, as it would on the cable. Those
    bytes never left it.
    """
    cut, first_write = power_cut_during(ticket, run), run.attempts[ticket.label][-1].first_write
    if jobs or not cut or first_write is None:
        return False
    earlier = till.tickets[: till.tickets.index(ticket)]
    was_reset = any(job.alert and each.mark in job.raw for job in archive for each in earlier)
    return was_reset and any(
        drop.began < cut.ended + REACTION_SECONDS and max(cut.began, first_write) < _recovery(drop)
        for drop in _link_drops(till, run)
    )


def copies_allowed(ticket, run):
    """One for each attempt that wrote, if that attempt could have reached a printer on a cable.

    An attempt that the till began and gave up while the printer was away could not: on a cable its
    connect() fails. The proxy, which accepted it, must not print it as well as the retry.
    """
    outages = run.incidents_of(Mishap.PRINTER_LINK, Mishap.POWER_CUT)
    # The proxy sees a till give up only if it is running and the till's link is up.
    unseen = run.incidents_of(Mishap.RESTART, Mishap.TILL_LINK)

    def is_withdrawn(attempt):
        noticed = attempt.ended + REACTION_SECONDS
        return (
            attempt.error
            and any(each.began < attempt.dialed and noticed < each.ended for each in outages)
            and not any(each.began < noticed and attempt.dialed < each.ended for each in unseen)
        )

    written = [each for each in run.attempts[ticket.label] if each.first_write is not None]
    return max(1, sum(not is_withdrawn(attempt) for attempt in written))
