"""Has a job rendered by a worker process, and publishes what comes back."""

import tempfile
from pathlib import Path
from typing import Any, Self

from printproxy.archive import disk
from printproxy.archive.job import Job
from printproxy.archive.layout import CLEAN_TEXT, DUMP, PDF, RAW
from printproxy.archive.store import Store
from printproxy.settings import Settings
from printproxy.sidecar.process import WorkerProcess
from printproxy.sidecar.worker import Result, Task
from renderers.options import RenderOptions

SUFFIXES = {"text": CLEAN_TEXT, "pdf": PDF, "dump": DUMP}
ERRORS_IN_LEDGER = 5


class Renderer:
    """Its calls block. Use each from one thread."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        switches = {
            "text": settings.save_clean_txt,
            "pdf": settings.save_pdf,
            "dump": settings.enable_readable_dump,
        }
        self._outputs = tuple(output for output, wanted in switches.items() if wanted)
        self._scratch = scratch
        self._process = WorkerProcess()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.close()

    def interrupt(self) -> None:
        """From another thread: give up the job in hand, recording nothing."""
        self._process.interrupted = True

    def follow(self, store: Store, job: Job, options: RenderOptions, carry: bytes) -> bytes:
        """The printer's state after the job."""
        return self._process.run(_task(store, job, options, carry)).carry

    def render(
        self, store: Store, job: Job, options: RenderOptions, carry: bytes, **facts: Any
    ) -> Result:
        """`facts` go into the ledger's record. Raises OSError if it cannot be stored now."""
        self._scratch.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._scratch) as name:
            folder = Path(name)
            result = self._process.run(_task(store, job, options, carry, self._outputs, folder))
            brief = {"status": result.status, "errors": result.errors, "prints": result.prints}
            if result.stores_logos:
                facts["stores_logos"] = True
            with store.committing() as commit:
                for output in result.written:
                    commit.stage(SUFFIXES[output], disk.read_chunks(folder / output))
                commit.stage_metadata(job.stem, {"rendering": result.details | brief})
                brief["errors"] = result.errors[:ERRORS_IN_LEDGER]
                commit.record(
                    "render", {"job_id": job.job_id, "rendering": brief, **facts}, job.stem
                )
        return result


def _task(store: Store, job: Job, options: RenderOptions, carry: bytes, *outputs: Any) -> Task:
    source = store.layout.file(job.stem, RAW) if job.stem else bytes.fromhex(job.inline_hex or "")
    if isinstance(source, Path) and not source.exists():
        store.settle()
    return Task(source, job.client_sha256 or "", options, carry, job.part == 0, *outputs)
