"""How commands print. Text from files and clients is shown, never obeyed."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from rich.table import Table

from printproxy.archive import verify
from printproxy.commandline import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Printer = Annotated[
    str | None, typer.Option("--printer", help="One printer: its route id, name or address.")
]
Since = Annotated[
    str | None, typer.Option("--since", help="today, yesterday, 2026-03-14 or '2026-03-14 19:30'.")
]
Until = Annotated[str | None, typer.Option("--until", help="Likewise; a day counts whole.")]
JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id, or the start of it.")]


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=1))


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*headings, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(printable("" if cell is None else str(cell)) for cell in row))
    # Wide, because a shortened id or path is of no use.
    console = Console(width=10_000, markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress_bar() -> Iterator[verify.Progress]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting")
        yield lambda stage, done, total: bar.update(
            task, description=escape(printable(stage)), completed=done, total=total
        )
