from printproxy.remote.qqq.admin import Admin, HostUrl, TokenFile, as_admin
from printproxy.remote.qqq.terminal import CaFile, when
from printproxy.remote.qqq.wire.controls import Device
from printproxy.remote.qqq.wire.printers import ManagedPrinter
from printproxy.system.commandline import AsJson
from printproxy.system.terminal import say, say_json, say_table


def command(
    host: HostUrl, token_file: TokenFile, ca_file: CaFile = None, as_json: AsJson = False
) -> None:
    """List the devices of a QQQ host and their printers."""

    async def survey(admin: Admin) -> list[tuple[Device, list[ManagedPrinter]]]:
        return [(device, await admin.printers(device)) for device in await admin.devices()]

    found = as_admin(host, token_file, ca_file, survey)
    if as_json:
        listed = [each.wire() | {"printers": [p.wire() for p in its]} for each, its in found]
        say_json(listed)
    elif not found:
        say("No device is enrolled.")
    else:
        say_table(
            ("Device", "Name", "Last seen", "Printer", "Name", "Formats", "Status", "Approved"),
            (
                (device.device_id, device.device_name, _seen(device), *row)
                for device, printers in found
                for row in list(map(_columns, printers)) or [["(none)"]]
            ),
        )


def _seen(device: Device) -> str:
    seen = when(device.last_seen_at) if device.last_seen_at else "never"
    if device.control and not (state := device.control.desired_state).dispatching:
        return f"{seen} ({'paused' if state.connected else 'disconnected'})"
    return seen


def _columns(printer: ManagedPrinter) -> list[str]:
    return [
        printer.printer_id,
        printer.display_name or printer.name,
        ", ".join(printer.formats),
        printer.status if printer.available else "withdrawn",
        "yes" if printer.enabled else "no",
    ]
