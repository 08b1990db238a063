"""Decides what becomes of one ePOS request, and what its till is told.

A till that hears of a failure sends the ticket again. So a failure is answered only for a ticket
that the proxy will never send, and once a byte may have left, the answer waits for the outcome.
"""

import asyncio
import hashlib
import re
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import structlog

from printproxy.daemon.control.address import gateway_socket_path
from printproxy.gateway.daemon_client import DaemonClient, Delivery, Outcome, PrinterReport
from printproxy.gateway.epos.printed import PrintedTickets, TicketKey
from printproxy.gateway.epos.response import STOPPAGES, Failure, Response
from printproxy.printers.dialects import known
from printproxy.printers.health import Condition
from printproxy.settings import Endpoint, ProxyConfig, Settings
from printproxy.system.rpc import Json, Message
from printproxy.system.workers import TaskFailedError, Worker

USUAL_DEVICE, USUAL_PORT = "local_printer", 9100
USUAL_TIMEOUT, SHORTEST_TIMEOUT, LONGEST_TIMEOUT = 60.0, 1.0, 300.0
# The second worker starts only when needed, so that one slow document holds up no other.
WORKERS, TRANSLATION_SECONDS = 2, 30
STATUS_REQUEST = b"<Envelope><Body><epos-print/></Body></Envelope>"
log = structlog.get_logger()


@dataclass(frozen=True)
class Request:
    body: bytes
    query: Mapping[str, str]
    till: Endpoint
    routes: Sequence[ProxyConfig]  # those at the address that it came to
    arrived: float
    gave_up: asyncio.Event  # its till has waited in vain, and hung up


@dataclass(frozen=True)
class _Ticket:
    request: Request
    route: ProxyConfig
    data: bytes
    job_id: str
    deadline: float
    readiness: Response  # the printer's, when the request came


class _RefusedError(Exception):
    def __init__(self, failure: Failure, why: str) -> None:
        self.response = Response(failure, why)


class EposService:
    def __init__(self, settings: Settings, daemon: DaemonClient) -> None:
        self._settings, self._daemon = settings, daemon
        self._printed = PrintedTickets(gateway_socket_path(settings).with_name("printed.json"))
        self._printing: dict[TicketKey, asyncio.Future[Response]] = {}
        self._workers = [Worker() for _ in range(WORKERS)]
        self._idle: asyncio.LifoQueue[Worker] = asyncio.LifoQueue()
        for worker in self._workers:
            self._idle.put_nowait(worker)
        self.open_requests = 0

    async def warm_up(self) -> None:
        """A worker takes longer to start than some tills wait for an answer."""
        try:
            await self._in_worker({}, STATUS_REQUEST)
        except _RefusedError as refusal:
            log.error("epos_not_ready", why=refusal.response.why)

    def close(self) -> None:
        for worker in self._workers:
            worker.interrupt()
            worker.close()

    async def answer(self, request: Request) -> bytes:
        job_id, is_poll = "", False
        self.open_requests += 1
        try:
            header = (await self._in_worker({}, request.body)).fields
            job_id, is_poll = header["printjobid"], header["is_empty"]
            response = await self._respond(request, header)
        except _RefusedError as refusal:
            response = refusal.response
        finally:
            self.open_requests -= 1
        if response.failure and not is_poll:
            code = str(response.failure)
            log.warning("epos_failed", client=str(request.till), code=code, why=response.why)
        return response.xml(job_id)

    async def _respond(self, request: Request, header: Json) -> Response:
        route = self._route(request, header["devid"] or request.query.get("devid", ""))
        deadline = request.arrived + _seconds(header["timeout"] or request.query.get("timeout", ""))
        key = TicketKey(str(route.listen), request.till.ip, header["printjobid"], "")
        if header["is_empty"] and key.job_id:
            return self._result_of(key)
        printer = await self._daemon.printer(route, fresh=True, for_ticket=not header["is_empty"])
        if header["is_empty"]:
            return _readiness(printer)
        data = await self._translated(request.body, route, printer)
        ticket = _Ticket(request, route, data, key.job_id, deadline, _readiness(printer))
        if not key.job_id:
            return await self._print_unless_given_up(ticket)
        key = key._replace(digest=hashlib.sha256(data).hexdigest())
        if key in self._printed.recent():
            return Response()
        if key not in self._printing:
            self._printing[key] = asyncio.create_task(self._print_once(ticket, key))
        # It goes on if its till hangs up, since that till can ask or send again with no harm.
        return await asyncio.shield(self._printing[key])

    def _route(self, request: Request, device: str) -> ProxyConfig:
        """As on Epson's hubs, another printer is reached by its name."""
        if device in ("", USUAL_DEVICE):
            return min(request.routes, key=lambda route: route.listen.port != USUAL_PORT)
        for route in self._settings.proxy_configs:
            is_meant = route.given_name and _plain(route.given_name) == _plain(device)
            if is_meant and (known.of_profile(route.profile) or known.ESCPOS).writer:
                return route
        raise _RefusedError(Failure.NO_DEVICE, f"devid must be {USUAL_DEVICE} or a PRINTER_NAME")

    def _result_of(self, key: TicketKey) -> Response:
        if any(map(key.is_same_job, self._printing)):
            return Response(Failure.PRINTING)
        was_printed = any(map(key.is_same_job, self._printed.recent()))
        return Response(None if was_printed else Failure.NO_JOB)

    async def _translated(self, body: bytes, route: ProxyConfig, printer: PrinterReport) -> bytes:
        command_set = printer.command_set or (known.of_profile(route.profile) or known.ESCPOS).name
        options = known.options_for(route.render_options, printer.has_narrow_head)
        target = {"command_set": command_set, "options": asdict(options)}
        (ticket,) = (await self._in_worker(target, body)).attached
        if len(ticket) > self._settings.max_job_bytes:
            raise _RefusedError(Failure.TOO_LARGE, "it comes to more than MAX_JOB_BYTES")
        return ticket

    async def _print_once(self, ticket: _Ticket, key: TicketKey) -> Response:
        try:
            if not (response := await self._print(ticket)).failure:
                await self._printed.add(key)
            return response
        finally:
            del self._printing[key]

    async def _print_unless_given_up(self, ticket: _Ticket) -> Response:
        work = asyncio.create_task(self._print(ticket))
        leaving = asyncio.create_task(ticket.request.gave_up.wait())
        try:
            await asyncio.wait([work, leaving], return_when=asyncio.FIRST_COMPLETED)
            return work.result() if work.done() else Response(Failure.TIMEOUT, "its till gave up")
        finally:
            work.cancel()
            leaving.cancel()

    async def _print(self, ticket: _Ticket) -> Response:
        if ticket.readiness.failure or not ticket.data:
            return ticket.readiness
        request, within = ticket.request, ticket.deadline - time.monotonic()
        if within <= 0 or request.gave_up.is_set():
            return Response(Failure.TIMEOUT, "its time was up before it was translated")
        # The ledger is kept for ever, so it gets no free text of a till's.
        label = re.sub(r"[^\w.-]", "_", ticket.job_id, flags=re.ASCII)[:30]
        remote_id = f"epos:{secrets.token_hex(8)}" + (label and f":{label}")
        sent = await self._daemon.print(ticket.route, ticket.data, request.till, remote_id, within)
        return ticket.readiness if sent.outcome is Outcome.TAKEN else _failure_of(sent)

    async def _in_worker(self, fields: Json, body: bytes) -> Message:
        worker, request = await self._idle.get(), {"command": "translate", **fields}
        try:
            answer = await asyncio.to_thread(worker.ask, request, [body], TRANSLATION_SECONDS)
        except (TaskFailedError, OSError) as error:
            raise _RefusedError(Failure.SYSTEM, str(error)) from None
        finally:
            self._idle.put_nowait(worker)
        if "failure" in answer.fields:
            raise _RefusedError(Failure(answer.fields["failure"]), answer.fields["why"])
        return answer


def _readiness(printer: PrinterReport) -> Response:
    if printer.is_away:
        return Response(Failure.UNREACHABLE, "the printer does not answer")
    if printer.refusal:
        return Response(Failure.SYSTEM, printer.refusal)
    troubles = printer.troubles + (Condition.OFFLINE,) * printer.is_stalled
    failure = next((STOPPAGES[trouble] for trouble in troubles if trouble in STOPPAGES), None)
    return Response(failure, ", ".join(troubles), troubles)


def _failure_of(delivery: Delivery) -> Response:
    why = f"{delivery.outcome}: {delivery.reason}"
    reason = Condition.OFFLINE if delivery.reason == "not_reading" else delivery.reason
    for condition, failure in STOPPAGES.items():
        if reason == condition:
            return Response(failure, why, (condition,))
    is_link = delivery.outcome is Outcome.UNKNOWN or delivery.reason == "unreachable"
    other = Failure.TIMEOUT if delivery.reason == "timeout" else Failure.SYSTEM
    return Response(Failure.UNREACHABLE if is_link else other, why)


def _seconds(milliseconds: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}", milliseconds) or not int(milliseconds):
        return USUAL_TIMEOUT
    return min(max(int(milliseconds) / 1000, SHORTEST_TIMEOUT), LONGEST_TIMEOUT)


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").split()).casefold()
