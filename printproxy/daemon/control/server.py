"""Answers on the control socket.

status                         ->  the report
print route, bytes, remote_id  ->  {"ready": true}; then the document and a half-close
  [facts, stays_home]          ->  {"job": its ledger record}
redirect route, to, operator, reason  ->  its report. With `to` null, the redirect ends
borrow route                   ->  {"ready": true}; tills wait until the caller closes
check route                    ->  its report after a probe, with `was_asked`, `answer_seconds`
head route                     ->  its report once the printer has been asked how wide it prints
"""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from printproxy import VERSION
from printproxy.archive.ledger.events import Actor
from printproxy.daemon.control.address import CHECK_SECONDS, LOAN_SECONDS, socket_path
from printproxy.daemon.control.gateway import GatewayServer
from printproxy.daemon.control.serving import announced_size, serve, text
from printproxy.daemon.relay.capture import Origin
from printproxy.daemon.route import PrintProxyService
from printproxy.daemon.supervisor import MultiProxyService
from printproxy.receipts.rendering.pool import RenderingPool
from printproxy.settings import Settings
from printproxy.system import clock, rpc
from printproxy.system.errors import PrintProxyError
from printproxy.system.rpc import Json, LoopChannel

# What a submitter may have recorded with its job.
_FACTS: dict[str, Callable[[object], object]] = {
    "reprint_of": text,
    "is_late": bool,
    "requested_by": text,
    "request_reason": text,
}


class ControlServer:
    def __init__(
        self,
        settings: Settings,
        routes: MultiProxyService,
        pool: RenderingPool,
        gateway: GatewayServer,
    ) -> None:
        self._settings, self._routes, self._pool, self._gateway = settings, routes, pool, gateway
        self._started_at = clock.stamp()

    async def run(self) -> None:
        commands: dict[str, rpc.LoopHandler] = {
            "status": self._status,
            "print": self._print,
            "borrow": self._lend,
            "check": self._check,
            "head": self._learn_head_width,
            "redirect": self._redirect,
        }
        await serve(socket_path(self._settings), commands)

    async def _status(self, caller: LoopChannel, request: Json) -> Json:
        return {
            "version": VERSION,
            "pid": os.getpid(),
            "started_at": self._started_at,
            "delivery_mode": self._settings.delivery_mode,
            "routes": self._routes.report(),
            "rendering": self._pool.report(),
            "gateway": self._gateway.report(),
        }

    async def _print(self, caller: LoopChannel, request: Json) -> Json:
        size, service = announced_size(self._settings, request), self._route(request)
        facts = {
            name: _FACTS[name](value) for name, value in dict(request.get("facts", {})).items()
        }
        origin = Origin(
            "local", text(request["remote_id"]), size, facts, bool(request.get("stays_home"))
        )
        if refusal := service.refusal_at_home if origin.stays_home else service.refusal:
            raise PrintProxyError(refusal)
        sealed = service.submit(caller.sock.dup(), origin)
        await caller.send({"ready": True})
        return {"job": (await sealed).to_fields()}

    async def _redirect(self, caller: LoopChannel, request: Json) -> Json:
        service, actor = (
            self._route(request),
            Actor(text(request["operator"]), text(request["reason"])),
        )
        to = self._settings.route(request["to"]) if request["to"] else None
        try:
            await service.redirect(to, actor)
        except OSError as error:
            raise PrintProxyError(f"the redirect cannot be saved: {error.strerror}") from None
        return service.report()

    async def _lend(self, caller: LoopChannel, request: Json) -> Json:
        with suppress(TimeoutError):
            async with asyncio.timeout(LOAN_SECONDS) as limit, self._route(request).borrow():
                limit.reschedule(asyncio.get_running_loop().time() + LOAN_SECONDS)
                await caller.send({"ready": True})
                await caller.read(1)
        raise PrintProxyError("a till is using the printer")

    async def _check(self, caller: LoopChannel, request: Json) -> Json:
        service = self._route(request)
        probed = service.check_printer()
        await asyncio.wait([probed], timeout=self._settings.connect_timeout + CHECK_SECONDS)
        seconds = probed.result() if probed.done() else None
        return {**service.report(), "was_asked": probed.done(), "answer_seconds": seconds}

    async def _learn_head_width(self, caller: LoopChannel, request: Json) -> Json:
        await (service := self._route(request)).context.learn_head_width()
        return service.report()

    def _route(self, request: Json) -> PrintProxyService:
        if not (service := self._routes.running.get(request["route"])):
            raise PrintProxyError(f"route {request['route']} is not running")
        return service
