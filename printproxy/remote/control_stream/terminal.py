"""What the controller's commands have in common: their state folder, and showing a result."""

import asyncio
import contextlib
import dataclasses
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from printproxy.remote.control_stream.records import Records, Request, State
from printproxy.system.errors import PrintProxyError
from printproxy.system.terminal import say, say_json

T = TypeVar("T")

StateFolder = Annotated[Path, typer.Option("--state", metavar="DIR", help="The controller's data.")]


def with_records(state: Path, action: Callable[[Records], Awaitable[T]], create: bool = False) -> T:
    """This works whether or not the controller is running."""
    if not create and not state.is_dir():
        raise PrintProxyError(f"{state} is not a controller's folder")

    async def act() -> T:
        with contextlib.closing(Records(state)) as records:
            return await action(records)

    return asyncio.run(act())


def show(request: Request, as_json: bool) -> None:
    """Print the result, and exit 1 unless the job was accepted."""
    if as_json:
        say_json(dataclasses.asdict(request))
    else:
        place = f" on {request.printer}" if request.printer else ""
        say(f"{request.state}{place}: {request.message} (request {request.id})")
    if request.state is not State.OK:
        raise typer.Exit(1)
