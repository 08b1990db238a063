"""What an admin calls to manage devices, printers, users and settings."""

import asyncio
from collections.abc import Callable
from sqlite3 import Connection, Row
from typing import TypeVar

from starlette.responses import Response

from printproxy.remote.qqq.host import accounts, actions, devices, jobs, printers
from printproxy.remote.qqq.host.calls import ACCEPTED, Call, answer
from printproxy.remote.qqq.wire.administration import SettingChanges, UserRequest
from printproxy.remote.qqq.wire.controls import AdminDeviceActionRequest
from printproxy.remote.qqq.wire.conventions import Wire
from printproxy.remote.qqq.wire.identity import CreateEnrollmentRequest
from printproxy.remote.qqq.wire.printers import PrinterApproval

T = TypeVar("T")


async def issue_code(call: Call) -> Response:
    request = await call.body(CreateEnrollmentRequest)
    code = await _in_tenant(call, lambda db, tenant: devices.issue_code(db, tenant, request))
    return answer(code, 201)


async def list_devices(call: Call) -> Wire:
    return await _in_tenant(call, devices.listing)


async def list_printers(call: Call) -> Wire:
    page = call.page("printers", "before", 200)
    return await _on_device(call, lambda db, device: printers.listing(db, device, page))


async def approve(call: Call) -> Wire:
    enabled = (await call.body(PrinterApproval)).enabled
    await _on_device(
        call, lambda db, device: printers.approve(db, device, call.path["printer"], enabled)
    )
    call.host.notify(call.path["device"])
    return ACCEPTED


async def list_jobs(call: Call) -> Wire:
    page = call.page("jobs", "before", 200)
    return await _in_tenant(call, lambda db, tenant: jobs.listing(db, tenant, page))


async def show_job(call: Call) -> Wire:
    job = await _in_tenant(call, lambda db, tenant: jobs.of_tenant(db, tenant, call.path["job"]))
    return jobs.described(job)


async def act(call: Call) -> Wire:
    request = await call.control_body(AdminDeviceActionRequest)
    record = await _on_device(call, lambda db, device: actions.perform(db, device, request))
    call.host.notify(call.path["device"])
    return record


async def list_commands(call: Call) -> Wire:
    page = call.page("commands", "before", 50)
    return await _on_device(call, lambda db, device: actions.listing(db, device, page))


async def show_command(call: Call) -> Wire:
    return await _on_device(call, lambda db, device: actions.find(db, device, call.path["command"]))


async def put_user(call: Call) -> Wire:
    user = await call.body(UserRequest)
    hashed = await asyncio.to_thread(accounts.hash_password, user.password)
    await _in_tenant(call, lambda db, tenant: accounts.put_user(db, tenant, user, hashed))
    call.host.notify()
    return ACCEPTED


async def remove_user(call: Call) -> Wire:
    await _in_tenant(call, lambda db, tenant: accounts.remove_user(db, tenant, call.path["user"]))
    call.host.notify()
    return ACCEPTED


async def show_settings(call: Call) -> Wire:
    return await _in_tenant(call, devices.settings)


async def change_settings(call: Call) -> Wire:
    changes = (await call.body(SettingChanges)).wire()
    changed = await _in_tenant(
        call, lambda db, tenant: devices.change_settings(db, tenant, changes)
    )
    call.host.notify()
    return changed


async def _in_tenant(call: Call, work: Callable[[Connection, str], T]) -> T:
    return await call.transact(lambda db: work(db, call.admin(db).tenant))


async def _on_device(call: Call, work: Callable[[Connection, Row], T]) -> T:
    return await call.transact(
        lambda db: work(db, devices.visible(db, call.admin(db), call.path["device"]))
    )
