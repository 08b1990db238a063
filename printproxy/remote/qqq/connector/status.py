"""What the connector last knew, in a file that `qqq-status` reads."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from printproxy.remote.qqq.wire.conventions import MalformedError, Wire
from printproxy.system import disk

FILE_NAME = "qqq-status.json"


class PrinterLine(Wire):
    printer_id: str
    name: str
    status: str
    approved: bool | None = None  # only extension 2.4 tells


class Status(Wire):
    version: int = 1
    pid: int | None = None
    state: str = "not running"
    printers: list[PrinterLine] = Field(default_factory=list)
    problems: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)

    def save(self, folder: Path) -> None:
        with suppress(OSError):  # no reason to stop printing
            disk.replace(folder / FILE_NAME, self.text().encode(), durable=False)


NOT_RUNNING = Status()


def read_status(folder: Path) -> Status:
    with suppress(FileNotFoundError, MalformedError, ProcessLookupError, PermissionError):
        status = Status.parse(disk.read_file(folder / FILE_NAME))
        if status.pid and status.version == NOT_RUNNING.version:
            os.kill(status.pid, 0)  # sends nothing; fails if the connector was killed
            return status
    return NOT_RUNNING
