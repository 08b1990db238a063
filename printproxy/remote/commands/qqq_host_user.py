from typing import Annotated

import typer

from printproxy.remote.qqq.admin import HostUrl, TokenFile, admin_path, as_admin
from printproxy.remote.qqq.terminal import CaFile, ask, checked
from printproxy.remote.qqq.wire.administration import Role, UserRequest
from printproxy.system.terminal import say


def command(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    host: HostUrl,
    token_file: TokenFile,
    role: Annotated[
        Role,
        typer.Option(
            case_sensitive=False,
            help="device runs connectors, operator submits jobs, admin does anything.",
        ),
    ] = Role.DEVICE,
    facility: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Limit the user to these. Default: all.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove the user instead.")] = False,
    ca_file: CaFile = None,
) -> None:
    """Add or replace a user of a QQQ host. Reads the password from standard input."""
    if remove:
        as_admin(
            host, token_file, ca_file, lambda admin: admin.tell("DELETE", admin_path("users", name))
        )
        say(f"Removed {name}.")
        return
    user = checked(UserRequest, name=name, password=ask("Password"), role=role, facilities=facility)
    as_admin(host, token_file, ca_file, lambda admin: admin.tell("POST", admin_path("users"), user))
    say(f"{name} can sign in, with the role {role}.")
