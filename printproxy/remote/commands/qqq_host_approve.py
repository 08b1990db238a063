from typing import Annotated

import typer

from printproxy.remote.qqq.admin import Admin, DeviceName, HostUrl, TokenFile, admin_path, as_admin
from printproxy.remote.qqq.terminal import CaFile
from printproxy.remote.qqq.wire.printers import PrinterApproval
from printproxy.system.terminal import say


def command(
    printer: Annotated[str, typer.Argument(metavar="PRINTER", help="Its id or name.")],
    host: HostUrl,
    token_file: TokenFile,
    device: DeviceName = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the approval back.")] = False,
    ca_file: CaFile = None,
) -> None:
    """Let a QQQ host send jobs to a printer that a site exposes."""

    async def approve(admin: Admin) -> None:
        owner, found = await admin.printer(printer, device)
        path = admin_path("devices", owner.device_id, "printers", found.printer_id)
        await admin.tell("PUT", path, PrinterApproval(enabled=not undo))
        say(f"{found.printer_id} at {owner.device_name} is {'no longer ' if undo else ''}approved.")

    as_admin(host, token_file, ca_file, approve)
