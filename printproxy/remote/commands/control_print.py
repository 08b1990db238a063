import uuid
from pathlib import Path
from typing import Annotated

import typer

from printproxy.remote.control_stream import admin
from printproxy.remote.control_stream.records import Request, State
from printproxy.remote.control_stream.terminal import StateFolder, show
from printproxy.system.commandline import AsJson
from printproxy.system.errors import PrintProxyError


def command(
    agent: str,
    pdf: Annotated[Path, typer.Argument(dir_okay=False)],
    state: StateFolder,
    printer: Annotated[str, typer.Option(help="Default: the agent chooses.")] = "",
    copies: Annotated[int, typer.Option(min=1, max=9999)] = 1,
    duplex: Annotated[str, typer.Option(help="one_sided, long_edge or short_edge.")] = "",
    color: Annotated[str, typer.Option(help="auto, color or monochrome.")] = "",
    media: Annotated[str, typer.Option(help="A CUPS paper name, such as A4.")] = "",
    quality: Annotated[str, typer.Option(help="draft, normal or high.")] = "",
    orientation: Annotated[str, typer.Option(help="portrait or landscape.")] = "",
    job_name: Annotated[str, typer.Option(help="Default: the file's name.")] = "",
    request_id: Annotated[str, typer.Option(help="The same id never prints twice.")] = "",
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for the result.")] = 120,
    as_json: AsJson = False,
) -> None:
    """Send a PDF to an agent and wait for the result. Exits 1 unless it is OK."""
    request_id = request_id or str(uuid.uuid4())
    params = {
        "printer": printer,
        "copies": copies,
        "duplex": duplex,
        "color": color,
        "media": media,
        "quality": quality,
        "orientation": orientation,
        "job_name": job_name or pdf.name.encode(errors="replace").decode(),
    }
    asked = {"agent": agent, "params": params, "request_id": request_id, "timeout": timeout}
    if (answer := admin.ask(state, {"command": "print", **asked}, pdf)) is None:
        raise PrintProxyError(
            "the controller stopped, and the job may have printed. Once it is back, "
            f"`control-result {request_id}` tells what it knows"
        )
    show(Request(**answer | {"state": State(answer["state"])}), as_json)
