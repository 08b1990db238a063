"""Answers on the control socket.

status                         ->  the report
print route, bytes, remote_id  ->  {"ready": true}; then the document and a half-close
                               ->  {"job": its ledger record}
borrow route                   ->  {"ready": true}; tills wait until the caller closes
check route                    ->  its report after a probe, with `was_asked`, `answer_seconds`
"""

import asyncio
import os
from contextlib import suppress

from printproxy import VERSION
from printproxy.daemon.control.address import CHECK_SECONDS, LOAN_SECONDS, socket_path
from printproxy.daemon.relay.capture import Origin
from printproxy.daemon.route import PrintProxyService
from printproxy.daemon.supervisor import MultiProxyService
from printproxy.receipts.rendering.pool import RenderingPool
from printproxy.settings import Settings
from printproxy.system import clock, rpc
from printproxy.system.errors import PrintProxyError
from printproxy.system.rpc import Json, LoopChannel

RETRY_SECONDS = 1


class ControlServer:
    def __init__(self, settings: Settings, routes: MultiProxyService, pool: RenderingPool) -> None:
        self._settings, self._routes, self._pool = settings, routes, pool
        self._started_at = clock.stamp()

    async def run(self) -> None:
        commands: dict[str, rpc.LoopHandler] = {
            "status": self._status,
            "print": self._print,
            "borrow": self._lend,
            "check": self._check,
        }
        while True:
            # It cannot be made on a full or read-only disk, and printing does not need it.
            with suppress(OSError), rpc.listening(socket_path(self._settings)) as listener:
                await rpc.serve_on_loop(listener, commands)
            await asyncio.sleep(RETRY_SECONDS)

    async def _status(self, caller: LoopChannel, request: Json) -> Json:
        return {
            "version": VERSION,
            "pid": os.getpid(),
            "started_at": self._started_at,
            "delivery_mode": self._settings.delivery_mode,
            "routes": self._routes.report(),
            "rendering": self._pool.report(),
        }

    async def _print(self, caller: LoopChannel, request: Json) -> Json:
        size, limit = int(request["bytes"]), self._settings.max_job_bytes
        remote_id = str(request["remote_id"]).encode().decode()  # refuses lone surrogates
        service = self._route(request)
        if not 0 < size <= limit:
            raise PrintProxyError(
                f"the job has {size} bytes, and MAX_JOB_BYTES allows 1 to {limit}"
            )
        if service.refusal:
            raise PrintProxyError(service.refusal)
        sealed = service.submit(caller.sock.dup(), Origin("local", remote_id, size))
        await caller.send({"ready": True})
        return {"job": (await sealed).to_fields()}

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

    def _route(self, request: Json) -> PrintProxyService:
        if not (service := self._routes.running.get(request["route"])):
            raise PrintProxyError(f"route {request['route']} is not running")
        return service
