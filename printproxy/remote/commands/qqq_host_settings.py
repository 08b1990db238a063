from typing import Annotated

import typer

from printproxy.remote.qqq.admin import HostUrl, TokenFile, admin_path, as_admin
from printproxy.remote.qqq.terminal import CaFile
from printproxy.remote.qqq.wire.administration import SettingChanges
from printproxy.remote.qqq.wire.realtime import RealtimeSettings
from printproxy.system.errors import UsageError


def command(
    host: HostUrl,
    token_file: TokenFile,
    changes: Annotated[list[str] | None, typer.Argument(metavar="[NAME=NUMBER]...")] = None,
    ca_file: CaFile = None,
) -> None:
    """Show or change the limits and timeouts that a QQQ host gives its connectors."""
    try:
        pairs = {name: int(number) for name, number in (each.split("=") for each in changes or ())}
    except ValueError:
        raise UsageError("write each change as NAME=NUMBER, such as maxCopies=10") from None
    method, body = ("PATCH", SettingChanges.parse(pairs)) if pairs else ("GET", None)
    path = admin_path("settings")
    settings = as_admin(
        host, token_file, ca_file, lambda admin: admin.call(method, path, RealtimeSettings, body)
    )
    for name, number in settings.wire().items():
        print(f"{name}={number}")
