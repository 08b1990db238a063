"""`printproxy-remote`: each command is a module in `printproxy.remote.commands`."""

from pathlib import Path
from typing import Annotated

import typer

from printproxy import commandline, extras

app = typer.Typer(
    cls=commandline.commands_in("printproxy.remote.commands"),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def choose_config(
    ctx: typer.Context,
    config: Annotated[
        Path, typer.Option(metavar="FILE", help="The config file, for commands run at the site.")
    ] = Path("/etc/printproxy/printproxy.conf"),
) -> None:
    """Print jobs from a server elsewhere, over a connection that this site opens."""
    ctx.obj = config


def main() -> None:
    commandline.run(_run_if_installed)


def _run_if_installed() -> None:
    extras.require("remote")
    app()
