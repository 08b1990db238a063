import typer

from printproxy.remote.qqq.connector.operator import enrollment_file
from printproxy.remote.qqq.connector.status import read_status
from printproxy.system.commandline import AsJson
from printproxy.system.terminal import say, say_json, say_table

_APPROVAL = {True: "yes", False: "no", None: "not told"}


def command(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Show how the QQQ connector is doing. Exits 1 unless it is ready for jobs."""
    file = enrollment_file(ctx.obj)
    enrollment, status = file.load(), read_status(file.folder)
    if as_json:
        say_json({"host": enrollment.url, "deviceId": enrollment.device_id} | status.wire())
    else:
        say(f"Device {enrollment.device_id} at {enrollment.url} ({enrollment.transport})")
        say(f"The connector is {status.state}.")
        if status.printers:
            say_table(
                ("Printer", "Name", "Status", "Approved"),
                ((p.printer_id, p.name, p.status, _APPROVAL[p.approved]) for p in status.printers),
            )
        for problem in status.problems:
            say(f"Problem: {problem}")
        for note in status.notes:
            say(f"Note: {note}")
    if status.state != "ready" or status.problems:
        raise typer.Exit(1)
