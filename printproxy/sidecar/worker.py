"""What runs in a rendering process. It has no key, and writes only to a scratch folder."""

import ctypes
import errno
import hashlib
import os
import resource
import signal
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from renderers.options import RenderOptions

MEMORY_BYTES = 1 << 30
PR_SET_PDEATHSIG = 1
# The job stays in the backlog until these pass.
PASSING_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EMFILE, errno.ENFILE)


@dataclass(frozen=True)
class Task:
    source: Path | bytes
    sha256: str
    options: RenderOptions
    carry: bytes
    new_connection: bool
    modes: bytes = b""  # commands that come first, for a till that had lent the printer
    # Names of the Rendering's methods, each written to a file of that name in `folder`.
    # Without a folder, the job is only followed for the state that it leaves.
    outputs: tuple[str, ...] = ()
    folder: Path | None = None


@dataclass
class Result:
    carry: bytes
    status: str = "complete"
    errors: list[str] = field(default_factory=list)
    prints: bool = True
    stores_logos: bool = False
    written: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)


def serve() -> None:
    """Answers each task that comes on standard input, which is a socket."""
    _confine()
    import_module("renderers.job")  # a broken installation must not fail job after job
    with suppress(EOFError, ConnectionError), Connection(os.dup(0)) as pipe:
        pipe.send("ready")
        while True:
            pipe.send(_attempt(pipe.recv()))


def _attempt(task: Task) -> Result | OSError:
    try:
        return perform(task)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in PASSING_ERRORS:
            return OSError(error.errno, error.strerror)
        return Result(task.carry, "failed", [f"the renderer failed: {type(error).__name__}"])


def _confine() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.nice(19)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    os.environ["OMP_THREAD_LIMIT"] = "1"
    with suppress(OSError):  # some containers forbid these
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        Path("/proc/self/oom_score_adj").write_text("1000")


def perform(task: Task) -> Result:
    from renderers.job import advance, render  # Pillow and ReportLab stay out of the daemon

    data = task.source if isinstance(task.source, bytes) else _read(task.source)
    if data is None or hashlib.sha256(data).hexdigest() != task.sha256:
        return Result(task.carry, "failed", ["the RAW is missing or contradicts the ledger"])
    if task.modes:
        carry = advance(task.modes, task.options, task.carry, new_connection=True)
        task = replace(task, carry=carry, new_connection=False)
    if not task.folder:
        return Result(advance(data, task.options, task.carry, new_connection=task.new_connection))

    rendering = render(data, task.options, task.carry, new_connection=task.new_connection)
    result = Result(rendering.carry, rendering.status, list(rendering.warnings), rendering.prints)
    kept = [
        advance(b"", task.options, carry, new_connection=True)
        for carry in (task.carry, rendering.carry)
    ]
    result.stores_logos = kept[0] != kept[1]
    for output in task.outputs if rendering.prints else set(task.outputs) & {"dump"}:
        try:
            content = getattr(rendering, output)()
        except Exception as error:  # the clean text is worth having without the PDF
            result.status = "failed"
            result.errors.append(f"{output}: {type(error).__name__}")
            continue
        (task.folder / output).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        result.written.append(output)
    result.details = {key: value for key, value in rendering.summary().items() if key != "text"}
    return result


def _read(path: Path) -> bytes | None:
    return None if path.is_symlink() or not path.is_file() else path.read_bytes()
