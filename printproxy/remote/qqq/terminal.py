"""What the QQQ commands share: reading secrets, checking arguments and showing jobs."""

import getpass
import sys
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from printproxy.remote.qqq.wire.conventions import MalformedError, Wire
from printproxy.remote.qqq.wire.jobs import PrintJob
from printproxy.system.clock import local
from printproxy.system.errors import UsageError
from printproxy.system.terminal import say, say_json, say_table

W = TypeVar("W", bound=Wire)

Plaintext = Annotated[bool, typer.Option("--plaintext", help="Allow http:// to a loopback host.")]
CaFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        envvar="QQQ_CA_FILE",
        help="Who signed the host's certificate, if no public authority did.",
    ),
]


def ask(what: str, hidden: bool = True) -> str:
    """A prompt on a terminal, or else the next line of standard input. Never an argument."""
    if sys.stdin.isatty():
        text = getpass.getpass(f"{what}: ") if hidden else input(f"{what}: ")
    else:
        text = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    if not text.strip():
        raise UsageError(f"the {what.lower()} is missing: give it as a line on standard input")
    return text


def authority_in(ca_file: Path | None) -> str | None:
    return ca_file.read_text(encoding="ascii", errors="ignore") if ca_file else None


def checked(kind: type[W], **fields: object) -> W:
    """A request from a person's arguments, under the protocol's names. None leaves one out."""
    try:
        return kind.parse({name: value for name, value in fields.items() if value is not None})
    except MalformedError as error:
        raise UsageError(str(error)) from None


def when(time: str) -> str:
    """In local time, or as the host wrote it."""
    try:
        return local(time)
    except ValueError:
        return time


def say_job(job: PrintJob) -> None:
    say(f"Job {job.job_id} is {job.status}" + (f": {job.message}" if job.message else ""))


def say_jobs(jobs: list[PrintJob], as_json: bool) -> None:
    if as_json:
        say_json([job.wire() for job in jobs])
    elif not jobs:
        say("No jobs.")
    else:
        say_table(
            ("Job", "Created", "Printer", "Status", "Title", "Message"),
            (
                (
                    job.job_id,
                    when(job.created_at),
                    job.printer_id,
                    job.status,
                    job.title,
                    job.message,
                )
                for job in jobs
            ),
        )
