from typing import Annotated

import typer

from printproxy.remote.qqq.admin import HostUrl, TokenFile, as_admin
from printproxy.remote.qqq.terminal import CaFile, say_jobs
from printproxy.system.commandline import AsJson


def command(
    host: HostUrl,
    token_file: TokenFile,
    limit: Annotated[int, typer.Option(metavar="N", min=1)] = 20,
    ca_file: CaFile = None,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs of a QQQ host."""
    say_jobs(as_admin(host, token_file, ca_file, lambda admin: admin.jobs(limit)), as_json)
