from collections.abc import Iterator
from typing import Any

from printproxy.remote.control_stream import admin
from printproxy.remote.control_stream.terminal import StateFolder
from printproxy.system.commandline import AsJson
from printproxy.system.errors import PrintProxyError
from printproxy.system.terminal import say, say_json, say_table

HEADINGS = ["Agent", "Ping", "Printer", "State", "Colour", "Jobs", "Notes"]


def command(state: StateFolder, as_json: AsJson = False) -> None:
    """Ping the connected agents and list their printers."""
    if (agents := admin.ask(state, {"command": "agents"})) is None:
        raise PrintProxyError("the controller stopped before it answered")
    if as_json:
        say_json(agents)
    elif agents:
        say_table(HEADINGS, (row for agent in agents for row in _rows(agent)))
    else:
        say("No agent is connected.")


def _rows(agent: dict[str, Any]) -> Iterator[list[object]]:
    ping = "silent" if agent["ping_ms"] is None else f"{agent['ping_ms']:.0f} ms"
    if not agent["printers"]:
        yield [agent["client_id"], ping, "(none)"]
    for printer in agent["printers"]:
        printer_id, name = printer["id"], printer["name"]
        refusing = [] if printer["accepting_jobs"] else ["not accepting jobs"]
        yield [
            agent["client_id"],
            ping,
            name if printer_id == name else f"{printer_id} ({name})",
            printer["state"],
            "yes" if printer["color_supported"] else "no",
            printer["active_jobs"],
            ", ".join(printer["reasons"] + refusing),
        ]
