import asyncio
import socket
from enum import StrEnum
from typing import Annotated

import typer

from printproxy.remote.qqq.connector import joining
from printproxy.remote.qqq.connector.operator import User, enrollment_file, login_of
from printproxy.remote.qqq.origin import HostAddress
from printproxy.remote.qqq.terminal import CaFile, Plaintext, ask, authority_in
from printproxy.system.errors import UsageError
from printproxy.system.terminal import say


class Transport(StrEnum):
    NATIVE = "native"
    LEGACY = "legacy"


def command(
    ctx: typer.Context,
    origin: Annotated[str, typer.Argument(metavar="ORIGIN", help="https://NAME[:PORT]")],
    transport: Annotated[
        Transport,
        typer.Option(case_sensitive=False, help="A WebSocket and a user, or polling and a token."),
    ] = Transport.NATIVE,
    user: User = None,
    ca_file: CaFile = None,
    plaintext: Plaintext = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop an enrollment that is still in use.")
    ] = False,
) -> None:
    """Enroll this site at a QQQ host.

    Standard input gives the enrollment code. For the native transport the user name (unless
    --user is given) and the password follow, one a line. The password is not stored.
    """
    host = HostAddress.checked(origin, plaintext, authority_in(ca_file))
    if user and transport is Transport.LEGACY:
        raise UsageError("the legacy transport has no user: leave out --user")
    file = enrollment_file(ctx.obj)
    if not replace:
        asyncio.run(joining.check_replaceable(file))
    login = login_of(user) if transport is Transport.NATIVE else None
    application = joining.Application(
        host, ask("Enrollment code").strip(), socket.gethostname(), login
    )
    enrollment = asyncio.run(joining.enroll(file, application))
    say(f"Enrolled at {enrollment.url} as device {enrollment.device_id} ({transport}).")
    say("Start the connector with `sudo printproxy-install` or `printproxy-remote qqq-connector`.")
