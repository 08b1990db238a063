"""Answers on the control socket. Each message is one line of JSON.

    {"command": "status"}  ->  the report
    {"command": "print", "route": …, "bytes": n, "remote_id": …}  ->  {"ready": true}
        then the document and a half-close  ->  {"job": its ledger record}
    {"command": "borrow", "route": …}  ->  {"ready": true}; tills wait until the caller closes
    {"command": "check", "route": …}  ->  the route's report after a probe, with `was_asked` and
        `answer_seconds`

Any answer may be {"error": …} instead.
"""

import asyncio
import json
import os
import socket
from contextlib import suppress

from printproxy import VERSION, clock
from printproxy.archive import disk
from printproxy.archive.records import Fields
from printproxy.control.address import CHECK_SECONDS, LOAN_SECONDS, socket_path
from printproxy.local_socket import short_path
from printproxy.relay.capture import Origin
from printproxy.settings import Settings
from printproxy.sidecar.pool import SidecarPool
from printproxy.supervisor import MultiProxyService

REQUEST_BYTES, REQUEST_SECONDS, RETRY_SECONDS = 4096, 10, 1


class ControlServer:
    def __init__(self, settings: Settings, routes: MultiProxyService, pool: SidecarPool) -> None:
        self._settings, self._routes, self._pool = settings, routes, pool
        self._started_at = clock.stamp()
        self._loop = asyncio.get_running_loop()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as callers:
            while True:
                # It cannot be made on a full or read-only disk, and printing does not need it.
                with suppress(OSError), socket.socket(socket.AF_UNIX) as server:
                    disk.remove(socket_path(self._settings))
                    with short_path(socket_path(self._settings)) as path:
                        server.bind(path)
                    server.listen()
                    server.setblocking(False)
                    while True:
                        caller, _ = await self._loop.sock_accept(server)
                        callers.create_task(self._serve(caller))
                await asyncio.sleep(RETRY_SECONDS)

    async def _serve(self, caller: socket.socket) -> None:
        with caller, suppress(OSError):
            try:
                async with asyncio.timeout(REQUEST_SECONDS):
                    request = json.loads(await self._loop.sock_recv(caller, REQUEST_BYTES))
                if request["command"] == "print":
                    answer = await self._print(caller, request)
                elif request["command"] == "borrow":
                    answer = await self._lend(caller, request["route"])
                elif request["command"] == "check":
                    answer = await self._check(request["route"])
                elif request["command"] == "status":
                    answer = self._status()
                else:
                    answer = {"error": f"unknown command {request['command']!r}"}
            except (ValueError, LookupError, TypeError) as error:
                answer = {"error": f"bad request: {error!r}"}
            await self._say(caller, answer)

    def _status(self) -> Fields:
        return {
            "version": VERSION,
            "pid": os.getpid(),
            "started_at": self._started_at,
            "delivery_mode": self._settings.delivery_mode,
            "routes": self._routes.report(),
            "rendering": self._pool.report(),
        }

    async def _print(self, caller: socket.socket, request: Fields) -> Fields:
        size, limit = int(request["bytes"]), self._settings.max_job_bytes
        remote_id = str(request["remote_id"]).encode().decode()  # refuses lone surrogates
        if not (service := self._routes.running.get(request["route"])):
            return {"error": f"route {request['route']} is not running"}
        if not 0 < size <= limit:
            return {"error": f"the job has {size} bytes, and MAX_JOB_BYTES allows 1 to {limit}"}
        if service.refusal:
            return {"error": service.refusal}
        sealed = service.submit(caller.dup(), Origin("local", remote_id, size))
        await self._say(caller, {"ready": True})
        return {"job": (await sealed).to_fields()}

    async def _lend(self, caller: socket.socket, route_id: str) -> Fields:
        if not (service := self._routes.running.get(route_id)):
            return {"error": f"route {route_id} is not running"}
        with suppress(TimeoutError):
            async with asyncio.timeout(LOAN_SECONDS) as limit, service.borrow():
                limit.reschedule(self._loop.time() + LOAN_SECONDS)
                await self._say(caller, {"ready": True})
                await self._loop.sock_recv(caller, 1)
        return {"error": "a till is using the printer"}

    async def _check(self, route_id: str) -> Fields:
        if not (service := self._routes.running.get(route_id)):
            return {"error": f"route {route_id} is not running"}
        probed = service.check_printer()
        await asyncio.wait([probed], timeout=self._settings.connect_timeout + CHECK_SECONDS)
        seconds = probed.result() if probed.done() else None
        return {**service.report(), "was_asked": probed.done(), "answer_seconds": seconds}

    async def _say(self, caller: socket.socket, message: Fields) -> None:
        await self._loop.sock_sendall(caller, json.dumps(message).encode() + b"\n")
