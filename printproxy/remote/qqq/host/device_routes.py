"""What a connector calls, on either base."""

import asyncio
from collections.abc import AsyncIterator
from sqlite3 import Connection, Row

from starlette.responses import FileResponse, Response

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.host import actions, devices, intake, jobs, printers
from printproxy.remote.qqq.host.calls import ACCEPTED, HEADERS, LARGE_BODY, Call
from printproxy.remote.qqq.host.documents import Document
from printproxy.remote.qqq.host.specimens import specimen
from printproxy.remote.qqq.wire.controls import (
    DeviceCommandReceipt,
    DeviceControlPollRequest,
    DeviceControlPollResponse,
)
from printproxy.remote.qqq.wire.conventions import Empty, RefusedError, Wire
from printproxy.remote.qqq.wire.jobs import (
    ClaimResponse,
    DeviceRetryRequest,
    DeviceTestPrintRequest,
    JobEvent,
)
from printproxy.remote.qqq.wire.printers import (
    HeartbeatRequest,
    HeartbeatResponse,
    PrinterInventory,
)
from printproxy.remote.qqq.wire.realtime import StateApplied
from printproxy.system.clock import stamp

COMMANDS_PER_POLL = 20
_MEDIA_TYPES = {Format.PDF: "application/pdf", Format.ZPL: "application/vnd.zebra-zpl"}


async def heartbeat(call: Call) -> Wire:
    request = await call.body(HeartbeatRequest)
    await call.as_device(lambda db, device: devices.heartbeat(db, device, request))
    return HeartbeatResponse(server_time=stamp())


async def inventory(call: Call) -> Wire:
    request = await call.body(PrinterInventory, LARGE_BODY)
    await call.as_device(lambda db, device: printers.publish(db, device, request))
    call.host.notify(call.proof[0])
    return ACCEPTED


async def claim(call: Call) -> Wire:
    await call.body(Empty)

    def work(db: Connection, device: Row) -> Wire:
        state, capabilities = devices.desired_state(device), devices.capabilities(device)
        if not state.dispatching:
            return ClaimResponse(job=None)
        if call.native:
            socket = call.host.present.get(device["id"])
            current = StateApplied(
                last_applied_revision=state.revision,
                last_settings_revision=devices.settings(db, device["tenant"]).revision,
            )
            if not (socket and socket.hello and socket.applied == current):
                raise RefusedError(409, "a claim needs a socket that has applied the latest state")
            capabilities = list(socket.hello.capabilities)
        job = jobs.claim(db, device, capabilities)
        return ClaimResponse(job=job.wire() if job else None)

    return await call.as_device(work)


async def content(call: Call) -> Response:
    job = await call.as_device(lambda db, device: jobs.download(db, device, call.path["job"]))
    path = call.host.documents.path(job["document"])
    if not path.exists():
        raise RefusedError(410, "the job's document is no longer on the host")
    return FileResponse(path, headers=HEADERS, media_type=_MEDIA_TYPES[job["format"]])


async def event(call: Call) -> Wire:
    request = await call.body(JobEvent)
    await call.as_device(lambda db, device: jobs.apply_event(db, device, call.path["job"], request))
    return ACCEPTED


async def queued(call: Call) -> Wire:
    return await call.as_device(jobs.queued)


async def test_print(call: Call) -> Wire:
    request = await call.body(DeviceTestPrintRequest)
    made = await asyncio.to_thread(specimen, request.format, request.profile, request.printer_id)

    async def chunks() -> AsyncIterator[bytes]:
        yield made.content

    def accept(db: Connection, document: Document) -> Row:
        device = call.device(db)
        order = intake.Order(
            key=("test", device["id"], request.request_id),
            printer_id=request.printer_id,
            title=f"Test print ({request.profile})",
            format=request.format,
            options=made.options,
            document=document,
            compared=(request.profile,),
        )
        return intake.accept(db, device, order)

    return await call.host.queue(chunks(), accept)


async def retry(call: Call) -> Wire:
    request = await call.body(DeviceRetryRequest)
    job = await call.as_device(
        lambda db, device: intake.retry(db, device, call.path["job"], request)
    )
    call.host.notify(job["device_id"])
    return jobs.described(job)


async def cancel(call: Call) -> Wire:
    await call.body(Empty)
    await call.as_device(lambda db, device: jobs.cancel(db, device, call.path["job"]))
    call.host.notify(call.proof[0])  # the job may have been holding up others
    return ACCEPTED


async def poll(call: Call) -> Wire:
    request = await call.control_body(DeviceControlPollRequest)

    def work(db: Connection, device: Row) -> Wire:
        devices.record_contact(
            db, device, request.agent_version, request.capabilities, request.last_applied_revision
        )
        return DeviceControlPollResponse(
            control_version=1,
            server_time=stamp(),
            poll_interval_seconds=devices.POLL_INTERVAL,
            desired_state=devices.desired_state(device),
            commands=actions.pending(db, device)[:COMMANDS_PER_POLL],
        )

    return await call.as_device(work)


async def receipt(call: Call) -> Wire:
    request = await call.control_body(DeviceCommandReceipt)
    await call.as_device(
        lambda db, device: actions.take_receipt(db, device, call.path["command"], request)
    )
    return ACCEPTED
