import asyncio
from typing import Annotated

import typer

from printproxy.remote.qqq.connector.joining import sign_in_again
from printproxy.remote.qqq.connector.operator import User, enrollment_file, login_of
from printproxy.system.errors import UsageError


def command(
    ctx: typer.Context,
    user: User = None,
    bind: Annotated[
        bool, typer.Option("--bind", help="Move a legacy device to the native transport for good.")
    ] = False,
) -> None:
    """Give this site a new session at its QQQ host. Reads the password from standard input."""
    file = enrollment_file(ctx.obj)
    if file.load().transport == "legacy" and not bind:
        raise UsageError("the legacy transport has no session; --bind moves the device to native")
    asyncio.run(sign_in_again(file, login_of(user)))
    print("Signed in. A running connector picks this up by itself.")
