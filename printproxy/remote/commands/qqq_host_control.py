import asyncio
import time
from typing import Annotated

import typer

from printproxy.remote.qqq.admin import Admin, HostUrl, TokenFile, admin_path, as_admin
from printproxy.remote.qqq.terminal import CaFile, checked
from printproxy.remote.qqq.wire.controls import Action, AdminDeviceActionRequest, DeviceActionRecord
from printproxy.remote.qqq.wire.conventions import new_id
from printproxy.system.clock import stamp
from printproxy.system.terminal import say

RECEIPT_SECONDS = 15


def command(
    device: Annotated[str, typer.Argument(metavar="DEVICE", help="Its id or name.")],
    action: Annotated[Action, typer.Argument(case_sensitive=False)],
    host: HostUrl,
    token_file: TokenFile,
    job: Annotated[str | None, typer.Option(metavar="ID", help="For CANCEL_SPOOL.")] = None,
    ca_file: CaFile = None,
) -> None:
    """Pause, disconnect, revoke or command a device of a QQQ host."""
    request = checked(
        AdminDeviceActionRequest, requestId=new_id(), issuedAt=stamp(), action=action, jobId=job
    )

    async def act(admin: Admin) -> DeviceActionRecord:
        steps = "devices", (await admin.device(device)).device_id
        record = await admin.call(
            "POST", admin_path(*steps, "actions"), DeviceActionRecord, request
        )
        deadline = time.monotonic() + RECEIPT_SECONDS
        while record.status == "PENDING" and time.monotonic() < deadline:
            await asyncio.sleep(0.2)
            path = admin_path(*steps, "commands", record.command_id)
            record = await admin.call("GET", path, DeviceActionRecord)
        return record

    record = as_admin(host, token_file, ca_file, act)
    details = [record.receipt.outcome, record.receipt.message] if record.receipt else []
    if record.cancelled_job_count is not None:
        details.append(f"jobs cancelled: {record.cancelled_job_count}")
    say(", ".join(filter(None, [f"{action} {record.status}", *details])))
    if record.status != "SUCCEEDED":
        raise typer.Exit(1)
