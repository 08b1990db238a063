"""`printproxyctl`: each command is a module in `printproxyctl.commands`."""

from pathlib import Path
from typing import Annotated

import typer

from printproxy import commandline

app = typer.Typer(
    cls=commandline.commands_in("printproxyctl.commands"),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def choose_config(
    ctx: typer.Context,
    config: Annotated[Path, typer.Option(metavar="FILE", help="The config file.")] = Path(
        "/etc/printproxy/printproxy.conf"
    ),
) -> None:
    """Inspect and verify printproxy's archive, and test its printers.

    Exits 0 when all is well, 1 when it found a problem or failed, 2 on bad usage.
    """
    ctx.obj = config


def main() -> None:
    commandline.run(app)
