"""Two simulated evenings in the demo's archive, so that its pages have something to show.

Findings depend on the minutes between tickets, so these cannot go through the proxy in a second.
They are sealed as the daemon seals a job, each with the time at which it would have printed.
"""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import groupby, islice

from emulator.evening import Evening, Ticket, evening
from printproxy.actions.site import Site
from printproxy.archive.ledger.job import DUPLEX, Job, State
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.spool.sealing import Finished, add_job
from printproxy.daemon.relay.capture import new_id
from printproxy.settings import ProxyConfig
from printproxy.system import clock

# The demo's printers, by the simulator's names for them.
PRINTERS = {"kitchen": "Kitchen", "till": "Counter", "bar": "Bar"}
# An evening is over before the next day starts, so yesterday's is whole at any hour.
OPENS_AT, DAY_STARTS_AT = time(18, 30), "04:00"
JOBS_AT_ONCE = 32


def archive_evenings(site: Site) -> date:
    """Yesterday's, with a few losses, and a clean one a week before. Returns yesterday."""
    calendar = site.settings.calendar
    day = calendar.today() - timedelta(days=1)

    def simulated(on: date, seed: int, parties: int, losses: int) -> Evening:
        opens_at = datetime.combine(on, OPENS_AT, calendar.zone).astimezone(calendar.zone)
        return evening(seed, opens_at, parties=parties, losses=losses)

    before, last = simulated(day - timedelta(weeks=1), 3, 18, 0), simulated(day, 30, 20, 4)
    archive_tickets(site, [*before.tickets, *last.tickets])
    return day


def archive_tickets(site: Site, tickets: Iterable[Ticket]) -> None:
    """Hour by hour, so that the ledgers' latest jobs are the evening's last."""
    routes = {route.name: route for route in site.settings.proxy_configs}
    for _, of_an_hour in groupby(tickets, lambda ticket: ticket.at.hour):
        by_printer = sorted(of_an_hour, key=lambda ticket: ticket.printer)
        for printer, own in groupby(by_printer, lambda ticket: ticket.printer):
            if route := routes.get(PRINTERS[printer]):
                _seal(site, route, own)


def _seal(site: Site, route: ProxyConfig, tickets: Iterator[Ticket]) -> None:
    store = site.store(Layout.of(site.settings, route.archive_name))
    while batch := list(islice(tickets, JOBS_AT_ONCE)):
        with store.committing() as commit:
            for ticket in batch:
                add_job(store, commit, Finished(_job(route, ticket), None, 0, ticket.data))
            commit.write()


def _job(route: ProxyConfig, ticket: Ticket) -> Job:
    return Job(
        job_id=new_id(),
        session_id=new_id(),
        state=State.SENT_UNCONFIRMED,
        delivery_mode=DUPLEX,
        started_at=clock.stamp(ticket.at),
        client="simulator",
        listener=str(route.listen),
        printer_endpoint=str(route.printer),
    )
