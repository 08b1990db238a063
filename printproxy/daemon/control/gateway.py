"""Answers the gateway, on a socket that offers nothing else. It names a route by its `listen`.

printer listen, fresh, for_ticket               ->  the state of the device that would print now
alive troubles                                  ->  {}; they are why an ePOS port is not served
print listen, client, remote_id, bytes, within  ->  {"ready": true}; then the document, half-closed
                                                ->  {"outcome", "job_id", "reason"}

A document is printed now or never: its till is told of a failure, and may send it again.
"""

import asyncio
import select
import socket
import time
from contextlib import suppress

from printproxy.archive.ledger.job import Job, State
from printproxy.daemon.control.address import gateway_socket_path
from printproxy.daemon.control.serving import announced_size, serve, text
from printproxy.daemon.failover.destination import why_it_cannot_print
from printproxy.daemon.relay.archived import ArchivedTicket
from printproxy.daemon.relay.capture import Origin
from printproxy.daemon.relay.context import PROBE_SECONDS, RouteContext
from printproxy.daemon.relay.probe import ANSWER_SECONDS
from printproxy.daemon.relay.ticket import Ticket
from printproxy.daemon.route import PrintProxyService
from printproxy.daemon.supervisor import MultiProxyService
from printproxy.printers.dialects import known
from printproxy.printers.health import Condition
from printproxy.settings import Settings
from printproxy.system.errors import PrintProxyError
from printproxy.system.rpc import Json, LoopChannel

EPOS_PREFIX = "epos:"
LOOK_SECONDS = 0.01
TAKEN, NOT_SENT, UNKNOWN = "taken", "not_sent", "unknown"


class GatewayServer:
    def __init__(self, settings: Settings, routes: MultiProxyService) -> None:
        self._settings, self._routes = settings, routes
        self._heard_at, self._troubles = time.monotonic(), ""

    def report(self) -> Json:
        return {
            "silent_for": round(time.monotonic() - self._heard_at, 1),
            "troubles": self._troubles,
        }

    async def run(self) -> None:
        commands = {"printer": self._printer, "print": self._print, "alive": self._alive}
        await serve(gateway_socket_path(self._settings), commands)

    async def _alive(self, caller: LoopChannel, request: Json) -> Json:
        self._heard_at, self._troubles = time.monotonic(), text(request["troubles"])[:500]
        return {}

    async def _printer(self, caller: LoopChannel, request: Json) -> Json:
        service = self._route(request)
        if request.get("for_ticket"):
            await service.context.learn_head_width()
        destination = service.context.destination
        host = self._routes.running.get(destination.route.id)
        is_free = host and not (host.dispatcher.turn or host.context.printer.habits.refusals)
        if host and is_free and request.get("fresh") and host.dispatcher.prober.is_worth_asking:
            await asyncio.wait([host.check_printer()], timeout=PROBE_SECONDS)
        device, turn = destination.printer.report(time.monotonic()), service.dispatcher.turn
        own, till = service.context.printer, turn and turn.till
        return {
            **{name: device[name] for name in ("reachable", "troubles", "stalled")},
            "refusal": known.NEEDS_PROFILE if own.needs_profile else service.refusal,
            "device": str(destination.route.printer),
            "command_set": own.dialect.name,
            "has_narrow_head": own.has_narrow_head,
            "holder": (till and till.origin.client.rpartition(":")[0]) or None,
        }

    async def _print(self, caller: LoopChannel, request: Json) -> Json:
        size, service = announced_size(self._settings, request), self._route(request)
        client, remote_id = text(request["client"]), text(request["remote_id"])
        deadline = time.monotonic() + float(request["within"])
        is_allowed = self._settings.enable_epos and self._settings.allows(client.rpartition(":")[0])
        if not (is_allowed and remote_id.startswith(EPOS_PREFIX)):
            raise PrintProxyError(f"{client} may not print by ePOS")
        if service.refusal:
            raise PrintProxyError(service.refusal)
        origin = Origin(client, remote_id, size, {"now_or_never": True})
        sealed = service.submit(caller.sock.dup(), origin)
        with suppress(OSError):  # whatever it sent before it left must still be withdrawn
            await caller.send({"ready": True})
        return await _outcome(service.context, origin, sealed, caller.sock, deadline)

    def _route(self, request: Json) -> PrintProxyService:
        for service in self._routes.running.values():
            if str(service.route.listen) == request["listen"]:
                return service
        raise PrintProxyError(f"no route is running on {request['listen']}")


async def _outcome(
    context: RouteContext,
    origin: Origin,
    sealed: asyncio.Future[Job],
    sock: socket.socket,
    deadline: float,
) -> Json:
    """As soon as it is known, which for a ticket that prints is long before it is sealed."""
    began = time.monotonic()
    while not sealed.done():
        ticket = context.line.first_of(origin.session_id)
        if ticket and _was_taken(ticket):
            return {"outcome": TAKEN, "job_id": ticket.job_id, "reason": None}
        is_waiting = ticket and not (ticket.has_left or ticket.failure)
        if ticket and is_waiting and (reason := _why_never(context, sock, began, deadline)):
            ticket.withdraw(reason)
            return {"outcome": NOT_SENT, "job_id": ticket.job_id, "reason": reason}
        await asyncio.wait([sealed], timeout=LOOK_SECONDS)
    if sealed.cancelled():
        return {"outcome": UNKNOWN, "job_id": None, "reason": "shutdown"}
    job = sealed.result()
    if job.state is State.SENT_UNCONFIRMED:
        return {"outcome": TAKEN, "job_id": job.job_id, "reason": None}
    outcome = UNKNOWN if job.state is State.UNKNOWN_PRINT_STATE or job.forwarded_bytes else NOT_SENT
    return {"outcome": outcome, "job_id": job.job_id, "reason": job.error or job.boundary_reason}


def _was_taken(ticket: Ticket) -> bool:
    sent = (isinstance(ticket, ArchivedTicket) and ticket.carrier) or ticket
    return sent.is_closed and sent.forwarded > 0 and sent.is_delivered and not sent.failure


def _why_never(
    context: RouteContext, sock: socket.socket, began: float, deadline: float
) -> str | None:
    if context.stopping:
        return "shutdown"
    cause = why_it_cannot_print(context.destination.printer)
    # A printer's first answer says only that it is offline. The next ones say why.
    may_learn_more = cause == Condition.OFFLINE.value and time.monotonic() - began < ANSWER_SECONDS
    if cause and not may_learn_more:
        return cause
    if time.monotonic() >= deadline:
        return "timeout"
    hang_up = select.poll()
    hang_up.register(sock, select.POLLHUP)
    return "client_gave_up" if hang_up.poll(0) else None
