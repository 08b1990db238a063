import json

from rich.console import Console
from rich.table import Table
from rich.text import Text

from printproxy.commandline import printable
from printproxy.errors import PrintProxyError
from printproxy.remote.control_stream import admin
from printproxy.remote.control_stream.terminal import AsJson, StateFolder


def command(state: StateFolder, as_json: AsJson = False) -> None:
    """Ping the connected agents and list their printers."""
    if (agents := admin.ask(state, {"action": "agents"})) is None:
        raise PrintProxyError("the controller stopped before it answered")
    if as_json:
        print(json.dumps(agents))
        return
    if not agents:
        print("No agent is connected.")
        return
    table = Table(box=None, pad_edge=False)
    for heading in ("Agent", "Ping", "Printer", "State", "Colour", "Jobs", "Notes"):
        table.add_column(heading, overflow="fold")
    for agent in agents:
        ping = "silent" if agent["ping_ms"] is None else f"{agent['ping_ms']:.0f} ms"
        rows = [
            [
                p["id"] if p["id"] == p["name"] else f"{p['id']} ({p['name']})",
                p["state"],
                "yes" if p["color_supported"] else "no",
                str(p["active_jobs"]),
                ", ".join(p["reasons"] + ([] if p["accepting_jobs"] else ["not accepting jobs"])),
            ]
            for p in agent["printers"]
        ]
        for row in rows or [["(none)"]]:
            table.add_row(*(Text(printable(cell)) for cell in (agent["client_id"], ping, *row)))
    Console().print(table)
