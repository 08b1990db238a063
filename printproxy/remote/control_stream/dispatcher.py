"""From a print instruction to its result. It outlives any one stream."""

import asyncio
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field

import structlog

from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.control_stream import wire
from printproxy.remote.control_stream.inventory import Inventory
from printproxy.remote.control_stream.results import Results
from printproxy.remote.control_stream.scheduler import Scheduler, named
from printproxy.remote.destinations.destination import PrinterOffer, ScanError
from printproxy.remote.destinations.exposed import ExposedPrinters
from printproxy.remote.jobs import documents
from printproxy.remote.jobs.job import (
    INTERRUPTED,
    Format,
    JobRefusedError,
    Outcome,
    RemoteJob,
    Result,
)
from printproxy.remote.jobs.journal import Admission, Journal, Stage
from printproxy.system.database import DatabaseError

log = structlog.get_logger()


@dataclass(frozen=True)
class Limits:
    document_bytes: int = wire.MAX_DOCUMENT_BYTES
    copies: int = 100
    retries: int = 2
    retry_delay: float = 1
    waiting_jobs: int = 1000
    waiting_bytes: int = 1 << 30  # staged on disk


@dataclass
class _Request:
    id: str
    job: RemoteJob
    wanted_printer: str
    arrived: float
    tries: int = 0
    tried: list[str] = field(default_factory=list)


class Dispatcher:
    def __init__(self, site: ExposedPrinters, journal: Journal, limits: Limits) -> None:
        self.inventory = Inventory(site)
        self.scheduler = Scheduler()
        self.results = Results(journal)
        self._site = site
        self._journal = journal
        self._limits = limits
        self._inbox: asyncio.Queue[tuple[pb.PrintInstruction, float]] = asyncio.Queue()
        self._inbox_bytes = 0
        self._inbox_shrank = asyncio.Event()
        self._running: dict[str, int] = {}  # the size of each job in hand
        # Locks are first come, first served, so a printer gets its jobs in their order of arrival.
        self._choosing: defaultdict[str | None, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._closed_at = math.inf

    async def recover(self) -> None:
        await self.results.load()
        for entry in await self._journal.unfinished():
            outcome = await self._site.recover(self._journal, entry)
            await self._finish(entry.id, outcome, entry.printer_id or "", entry.attempts)

    async def accept(self, instruction: pb.PrintInstruction) -> None:
        """Returns at once, unless documents arrive faster than the disk takes them."""
        self._inbox.put_nowait((instruction, time.monotonic()))
        self._inbox_bytes += len(instruction.pdf_data)
        while (
            self._inbox_bytes > self._limits.document_bytes
            or self._inbox.qsize() > self._limits.waiting_jobs
        ):
            self._inbox_shrank.clear()
            await self._inbox_shrank.wait()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as jobs:
            while True:
                instruction, arrived = await self._inbox.get()
                if request := await self._take_in(instruction, arrived):
                    jobs.create_task(self._see_through(request))
                self._inbox_bytes -= len(instruction.pdf_data)
                self._inbox_shrank.set()
                del instruction  # or its document stays in memory until the next one comes

    async def wind_down(self) -> None:
        """Refuse new jobs, and return once those in hand have their results."""
        self._closed_at = time.monotonic()
        while self._running or self._inbox_bytes:
            await asyncio.sleep(0.05)

    async def _take_in(self, instruction: pb.PrintInstruction, arrived: float) -> _Request | None:
        if not await self._admit(instruction):
            return None
        request_id = instruction.request_id
        try:
            if arrived > self._closed_at:
                raise JobRefusedError("the agent is shutting down")
            job = await self._stage(instruction)
        except (JobRefusedError, OSError) as error:
            await self._finish(request_id, Outcome(Result.FAILED, str(error)))
            return None
        self._running[request_id] = len(instruction.pdf_data)
        return _Request(request_id, job, instruction.params.printer.strip(), arrived)

    async def _admit(self, instruction: pb.PrintInstruction) -> bool:
        """True for a new job, now in the journal. Any other instruction is answered here."""
        request_id = instruction.request_id

        def refuse(outcome: Outcome) -> bool:
            log.warning("instruction_refused", request_id=request_id[:64], reason=outcome.message)
            self.results.refuse(wire.result(request_id, outcome))
            return False

        if not 0 < len(request_id) <= wire.MAX_REQUEST_ID_LENGTH:
            reason = f"request_id must have 1 to {wire.MAX_REQUEST_ID_LENGTH} characters"
            return refuse(Outcome(Result.FAILED, reason))
        fingerprint = await asyncio.to_thread(wire.fingerprint, instruction)
        was_running = request_id in self._running
        try:
            admission, entry = await self._journal.admit(request_id, fingerprint)
        except DatabaseError as error:
            return refuse(Outcome(Result.FAILED, f"this instruction was not printed: {error}"))
        if admission is Admission.CONFLICT:
            reason = "this request_id was already used for another document or other options"
            return refuse(Outcome(Result.FAILED, reason))
        if admission is Admission.REPEAT and entry.stage is Stage.FINISHED:
            self.results.repeat(entry)
        elif admission is Admission.REPEAT and not was_running:
            return refuse(INTERRUPTED)  # its result could not be recorded
        return admission is Admission.NEW

    async def _stage(self, instruction: pb.PrintInstruction) -> RemoteJob:
        size, limits = len(instruction.pdf_data), self._limits
        if size > limits.document_bytes:
            raise JobRefusedError(f"the PDF has {size} bytes; the limit is {limits.document_bytes}")
        if (
            len(self._running) >= limits.waiting_jobs
            or sum(self._running.values()) + size > limits.waiting_bytes
        ):
            raise JobRefusedError(f"the agent is full: {len(self._running)} jobs are waiting")
        job = RemoteJob(
            remote_id=self._journal.remote_id(instruction.request_id),
            title=instruction.params.job_name or instruction.request_id,
            format=Format.PDF,
            document=self._journal.document_path(instruction.request_id),
            options=wire.options(instruction.params, limits.copies),
        )
        await asyncio.to_thread(job.document.write_bytes, instruction.pdf_data)
        documents.check(job)
        return job

    async def _see_through(self, request: _Request) -> None:
        while True:
            request.tries += 1
            outcome = await self._attempt(request)
            if not outcome.transient or request.tries > self._limits.retries:
                break
            await asyncio.sleep(self._limits.retry_delay)
            request.arrived = time.monotonic()
        printer_id = request.tried[-1] if request.tried else ""
        await self._finish(request.id, outcome, printer_id, request.tries)
        del self._running[request.id]

    async def _attempt(self, request: _Request) -> Outcome:
        try:
            printer = await self._choose(request)
        except (JobRefusedError, ScanError) as error:
            return Outcome(Result.FAILED, str(error), transient=isinstance(error, ScanError))
        request.tried.append(printer.id)
        async with self._turns[printer.id]:
            outcome = await self._submit(request, printer)
        self.scheduler.release(printer, submitted=outcome.result is not Result.FAILED)
        return outcome

    async def _choose(self, request: _Request) -> PrinterOffer:
        wanted, inventory = request.wanted_printer, self.inventory
        known = named(inventory.printers, wanted) if wanted else None
        only = known.id if known else None  # a slow scan must not delay jobs for other printers
        async with self._choosing[only]:
            await inventory.refresh(request.arrived, only)
        color = request.job.options.color == "color"
        try:
            return self.scheduler.assign(inventory.printers, wanted, color, request.tried)
        except JobRefusedError as error:
            # A printer that could not be scanned might have taken the job, and may be back soon.
            for printer_id, fault in inventory.faults.items():
                if not wanted or wanted in (printer_id, wire.wire_id(printer_id)):
                    raise ScanError(f"no printer is available: {fault}") from error
            raise

    async def _submit(self, request: _Request, printer: PrinterOffer) -> Outcome:
        destination = self._site.destination(printer.id)
        try:
            prepared = await destination.prepare(request.job)
            await self._journal.begin_submission(request.id, printer.id)
        except (JobRefusedError, DatabaseError) as error:
            return Outcome(Result.FAILED, str(error))
        outcome = await destination.submit(prepared)
        if outcome.transient:
            try:
                await self._journal.allow_retry(request.id, outcome)
            except DatabaseError:
                return Outcome(Result.FAILED, outcome.message)
        return outcome

    async def _finish(
        self, request_id: str, outcome: Outcome, printer_id: str = "", tries: int = 1
    ) -> None:
        log.info(
            "job_finished",
            request_id=request_id,
            result=outcome.result.value,
            printer=printer_id,
            detail=outcome.message,
        )
        await self.results.finish(outcome, wire.result(request_id, outcome, printer_id, tries))
