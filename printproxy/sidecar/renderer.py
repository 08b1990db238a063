"""Has a job rendered by a worker process, and publishes what comes back."""

import multiprocessing
import tempfile
from concurrent.futures import BrokenExecutor, Future, wait
from pathlib import Path
from typing import Any, Self

from pebble import ProcessExpired, ProcessPool

from printproxy.archive import disk
from printproxy.archive.job import Job
from printproxy.archive.layout import CLEAN_TEXT, DUMP, PDF, RAW
from printproxy.archive.store import Store
from printproxy.settings import Settings
from printproxy.sidecar.worker import Result, Task, confine, perform
from renderers.options import RenderOptions

KILL_SECONDS, JOBS_PER_WORKER = 120, 2000
SUFFIXES = {"text": CLEAN_TEXT, "pdf": PDF, "dump": DUMP}
ERRORS_IN_LEDGER = 5


class Renderer:
    """One worker process, started when first needed and again whenever it is lost."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        switches = {
            "text": settings.save_clean_txt,
            "pdf": settings.save_pdf,
            "dump": settings.enable_readable_dump,
        }
        self._outputs = tuple(output for output, wanted in switches.items() if wanted)
        self._scratch = scratch
        self._pool: ProcessPool | None = None
        self._interrupted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if pool := self._pool:
            self._pool = None
            pool.stop()  # type: ignore[no-untyped-call]
            pool.join()

    def interrupt(self) -> None:
        """From another thread: give up the job in hand, recording nothing."""
        self._interrupted = True

    def follow(self, store: Store, job: Job, options: RenderOptions, carry: bytes) -> bytes:
        """The printer's state after the job."""
        return self._run(_task(store, job, options, carry)).carry

    def render(
        self, store: Store, job: Job, options: RenderOptions, carry: bytes, **facts: Any
    ) -> Result:
        """`facts` go into the ledger's record. Raises OSError if it cannot be stored now."""
        self._scratch.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._scratch) as name:
            folder = Path(name)
            result = self._run(_task(store, job, options, carry, self._outputs, folder))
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

    def _finished(self, task: Task) -> Future[Result]:
        if not (self._pool and self._pool.active):
            self.__exit__()
            # Not fork: a child must inherit neither the key nor the printers' sockets.
            context: Any = multiprocessing.get_context("spawn")
            self._pool = ProcessPool(1, JOBS_PER_WORKER, confine, context=context)
        future: Future[Result] = self._pool.schedule(perform, [task], timeout=KILL_SECONDS)
        while not wait([future], timeout=0.2).done:
            if self._interrupted or not self._pool.active:
                raise InterruptedError("the rendering process has stopped")
        return future

    def _run(self, task: Task) -> Result:
        for is_last_try in (False, True):  # a worker may be killed through no fault of the job
            future = self._finished(task)
            try:
                return future.result()
            except ProcessExpired:
                error = "the rendering process died"
                continue
            except TimeoutError:
                error = f"rendering took more than {KILL_SECONDS} s"
            except MemoryError:
                error = "rendering needed too much memory"
            except BrokenExecutor:
                self.__exit__()
                if is_last_try:
                    raise InterruptedError("the rendering process does not start") from None
                continue
            except OSError:
                raise  # not the job's fault, so it stays in the backlog
            except Exception as failure:
                error = f"the renderer failed: {type(failure).__name__}"
            break
        return Result(task.carry, "failed", [error])


def _task(store: Store, job: Job, options: RenderOptions, carry: bytes, *outputs: Any) -> Task:
    source = store.layout.file(job.stem, RAW) if job.stem else bytes.fromhex(job.inline_hex or "")
    if isinstance(source, Path) and not source.exists():
        store.settle()
    return Task(source, job.client_sha256 or "", options, carry, job.part == 0, *outputs)
