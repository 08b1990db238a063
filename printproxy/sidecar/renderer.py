"""Has a job rendered by a worker process, and publishes what comes back."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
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

    def follow(
        self, store: Store, job: Job, options: RenderOptions, carry: bytes, *, continues: bool
    ) -> bytes:
        """The printer's state after the job. `continues`: its connection had the job before too."""
        return self._process.run(_task(store, job, options, carry, continues)).carry

    def render(
        self, store: Store, job: Job, options: RenderOptions, carry: bytes, **facts: Any
    ) -> Result:
        """`facts` go into the ledger's record. Raises OSError if it cannot be stored now."""
        with self.batch(store) as batch:
            return batch.render(job, options, carry, continues=job.part > 0, **facts)

    @contextmanager
    def batch(self, store: Store) -> Iterator["Batch"]:
        """Jobs rendered in the block are published at its end, in one commit."""
        self._scratch.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._scratch) as name:
            batch = Batch(store, self._process, self._outputs, Path(name))
            yield batch
            batch.publish()


class Batch:
    def __init__(
        self, store: Store, process: WorkerProcess, outputs: tuple[str, ...], folder: Path
    ) -> None:
        self._store, self._process, self._outputs, self._folder = store, process, outputs, folder
        self._rendered: list[tuple[Job, Result, dict[str, Any]]] = []

    def render(
        self, job: Job, options: RenderOptions, carry: bytes, *, continues: bool, **facts: Any
    ) -> Result:
        (folder := self._folder / str(len(self._rendered))).mkdir()
        task = _task(self._store, job, options, carry, continues)
        result = self._process.run(replace(task, outputs=self._outputs, folder=folder))
        self._rendered.append((job, result, facts))
        return result

    def publish(self) -> None:
        if not self._rendered:
            return
        with self._store.committing() as commit:
            for number, (job, result, facts) in enumerate(self._rendered):
                brief = {"status": result.status, "errors": result.errors, "prints": result.prints}
                for output in result.written:
                    copy = self._folder / str(number) / output
                    commit.stage(SUFFIXES[output], disk.read_chunks(copy))
                commit.stage_metadata(job.stem, {"rendering": result.details | brief})
                brief["errors"] = result.errors[:ERRORS_IN_LEDGER]
                logos = {"stores_logos": True} if result.stores_logos else {}
                fields = {"job_id": job.job_id, "rendering": brief, **facts, **logos}
                commit.add("render", fields, job.stem)
            commit.write()


def _task(store: Store, job: Job, options: RenderOptions, carry: bytes, continues: bool) -> Task:
    source = store.layout.file(job.stem, RAW) if job.stem else bytes.fromhex(job.inline_hex or "")
    if isinstance(source, Path) and not source.exists():
        store.settle()
    modes = b"" if continues else bytes.fromhex(job.modes_hex or "")
    return Task(source, job.client_sha256 or "", options, carry, not continues, modes)
