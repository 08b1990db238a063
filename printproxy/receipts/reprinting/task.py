"""What passes to a worker that puts a ticket under a banner, and redraws it if it must."""

from typing import Self

from pydantic import BaseModel

from printproxy.printers.dialects import known
from printproxy.printers.dialects.dialect import Dialect
from printproxy.printers.dialects.writer import Writer
from printproxy.receipts.store.task import Blobs, PackedModes, with_blobs
from printproxy.settings import ProxyConfig
from printproxy.system.workers import Worker
from renderers.options import RenderOptions

SECONDS = 30


class Banner(BaseModel, frozen=True):
    heading: str
    lines: list[str] = []


class Medium(BaseModel, frozen=True):
    """A command set on some paper: what a ticket was written for, or is to be."""

    command_set: str
    options: RenderOptions

    @classmethod
    def of(cls, route: ProxyConfig, dialect: Dialect, has_narrow_head: bool) -> Self:
        options = known.options_for(route.render_options, has_narrow_head)
        return cls(command_set=dialect.name, options=options)

    @property
    def dialect(self) -> Dialect:
        return known.BY_NAME[self.command_set]

    def writer(self) -> Writer | None:
        return self.dialect.writer(self.options) if self.dialect.writer else None


class ComposeTask(BaseModel, frozen=True):
    """Attached: what its connection had sent before the ticket, for the modes; then the ticket."""

    source: Medium
    target: Medium
    banner: Banner
    modes: PackedModes | None = None  # the printer's just before the ticket, if they are known
    is_same_device: bool = False  # which then still has its logos


def compose(
    worker: Worker, task: ComposeTask, before: bytes, ticket: bytes, blobs: Blobs | None = None
) -> bytes:
    """The bytes to send. Empty if the ticket prints nothing."""
    request = with_blobs(
        {"command": "compose", "task": task.model_dump()}, [before, ticket], blobs or {}
    )
    return worker.ask(*request, seconds=SECONDS).attached[0]


def write_lines(worker: Worker, medium: Medium, lines: list[str]) -> bytes:
    """A ticket of the proxy's own, which a printer with no fonts must have drawn."""
    request = {"command": "compose", "medium": medium.model_dump(), "lines": lines}
    return worker.ask(request, seconds=SECONDS).attached[0]
