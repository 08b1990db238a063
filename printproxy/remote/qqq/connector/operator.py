"""For the commands that a person runs at the site, beside the running connector."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from printproxy.archive.printers import load_site_settings
from printproxy.archive.storage import become_archive_owner
from printproxy.remote.destinations.configured import state_folder
from printproxy.remote.qqq.client import UnreachableError
from printproxy.remote.qqq.connector.device import DeviceClient
from printproxy.remote.qqq.connector.enrollment import EnrollmentFile
from printproxy.remote.qqq.connector.joining import Login
from printproxy.remote.qqq.terminal import ask
from printproxy.remote.qqq.wire.conventions import RefusedError
from printproxy.system.errors import PrintProxyError

T = TypeVar("T")

User = Annotated[
    str | None, typer.Option(metavar="NAME", help="The site's user at the host. Default: ask.")
]
JobId = Annotated[str, typer.Argument(metavar="JOB", help="The job's id at the host.")]


def enrollment_file(config: Path) -> EnrollmentFile:
    settings = load_site_settings(config)
    become_archive_owner(settings)
    return EnrollmentFile(state_folder(settings))


def login_of(user: str | None) -> Login:
    return lambda: (user or ask("User name", hidden=False).strip(), ask("Password"))


def at_host(config: Path, action: Callable[[DeviceClient], Awaitable[T]]) -> T:
    """Do it once. The session is not renewed here, since that could take it from the connector."""
    file = enrollment_file(config)

    async def act() -> T:
        async with DeviceClient(file, file.load()) as client:
            return await action(client)

    try:
        return asyncio.run(act())
    except UnreachableError as error:
        raise PrintProxyError(
            f"{error}. The host may have acted: look at its jobs before you try again"
        ) from None
    except RefusedError as error:
        if error.status == 404:
            raise PrintProxyError(f"{error} (or the host is too old for this)") from None
        raise
