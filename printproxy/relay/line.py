"""The tickets that want one printer, in order of arrival. The one being sent is among them."""

from collections.abc import Iterator

from printproxy.relay import rules
from printproxy.relay.ticket import Ticket
from printproxy.relay.wakeup import Wakeup


class Line:
    def __init__(self) -> None:
        self.changed = Wakeup()  # whoever gives out turns, or has one, waits on this
        # After a start, tickets from before it must find their places ahead of any new one.
        self.is_open = False
        self._tickets: list[Ticket] = []

    def __iter__(self) -> Iterator[Ticket]:
        return iter(self._tickets.copy())

    def __len__(self) -> int:
        return len(self._tickets)

    def __contains__(self, ticket: Ticket) -> bool:
        return ticket in self._tickets

    def add(self, ticket: Ticket, place: int | None = None) -> None:
        self._tickets.insert(len(self._tickets) if place is None else place, ticket)
        self.changed.wake()

    def replace(self, old: Ticket, new: Ticket) -> None:
        self._tickets[self._tickets.index(old)] = new

    def remove(self, ticket: Ticket) -> None:
        if ticket in self._tickets:
            self._tickets.remove(ticket)
            self.changed.wake()

    def next(self, after: Ticket | None = None) -> Ticket | None:
        others = (ticket for ticket in self._tickets if ticket is not after)
        return rules.next_in_line(others) if self.is_open else None

    def first_of(self, session_id: str, after: Ticket | None = None) -> Ticket | None:
        own = (one for one in self._tickets if one.session_id == session_id and one is not after)
        return next(own, None)

    def is_wanted_by_other_than(self, session_id: str) -> bool:
        return any(one.session_id != session_id and one.is_ready for one in self._tickets)

    def find(self, job_id: str) -> Ticket | None:
        return next((ticket for ticket in self._tickets if ticket.job_id == job_id), None)
