"""The options and the output that commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from printproxy.system.terminal import printable

PrinterOption = Annotated[
    str | None, typer.Option("--printer", help="One printer: its route id, name or address.")
]
Since = Annotated[
    str | None, typer.Option("--since", help="today, yesterday, 2026-03-14 or '2026-03-14 19:30'.")
]
Until = Annotated[str | None, typer.Option("--until", help="Likewise; a day counts whole.")]
JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id, or the start of it.")]


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], object]]:
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting")
        yield lambda stage, done, total: bar.update(
            task, description=escape(printable(stage)), completed=done, total=total
        )
