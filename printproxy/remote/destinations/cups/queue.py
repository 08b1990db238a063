"""One CUPS queue as a destination."""

import asyncio
import hashlib

import structlog
from ippx import Attribute, Operation, Tag

from printproxy.remote.destinations.cups import attributes
from printproxy.remote.destinations.cups.ledger import CupsLedger
from printproxy.remote.destinations.cups.server import (
    NOT_FOUND,
    NOT_POSSIBLE,
    CupsError,
    CupsServer,
    DeclinedError,
    first,
)
from printproxy.remote.destinations.destination import PrinterOffer, ScanError
from printproxy.remote.jobs import documents
from printproxy.remote.jobs.job import (
    INTERRUPTED,
    Cancellation,
    Format,
    JobRefusedError,
    Outcome,
    RemoteJob,
    Result,
)
from printproxy.system.errors import PrintProxyError

log = structlog.get_logger()

_MEDIA_TYPES = {Format.PDF: "application/pdf", Format.ZPL: "application/vnd.cups-raw"}
_FIRST_FINAL_STATE = 7  # canceled, then aborted and completed
_SUBMISSION_SILENCE = 120


class CupsQueue:
    def __init__(
        self, server: CupsServer, ledger: CupsLedger, name: str, takes_zpl: bool, max_zpl_bytes: int
    ) -> None:
        self.id = f"cups:{name}"
        self._server = server
        self._ledger = ledger
        self._name = name
        self._takes_zpl = takes_zpl
        self._max_zpl_bytes = max_zpl_bytes
        self._formats: frozenset[Format] | None = None

    async def describe(self) -> PrinterOffer | None:
        wanted = Attribute("requested-attributes", Tag.KEYWORD, attributes.PRINTER_ATTRIBUTES)
        try:
            found = await self._server.ask(Operation.GET_PRINTER_ATTRIBUTES, self._name, [wanted])
        except CupsError as error:
            if isinstance(error, DeclinedError) and error.status == NOT_FOUND:
                return None
            raise ScanError(str(error)) from error
        printer = attributes.printer(self.id, self._name, found, self._takes_zpl)
        self._formats = printer.formats
        return printer

    async def prepare(self, job: RemoteJob) -> RemoteJob:
        if self._formats is None:
            try:
                await self.describe()
            except ScanError as error:
                raise JobRefusedError(str(error)) from error
        if self._formats is None:
            raise JobRefusedError(f"CUPS has no queue {self._name}")
        documents.check(job, self._formats, self._name)
        if job.format is Format.PDF:
            return job
        # Whether a raw job's copies are made depends on the backend, so CUPS is not asked to.
        return await asyncio.to_thread(documents.with_copies_written_out, job, self._max_zpl_bytes)

    async def submit(self, prepared: RemoteJob, timeout: float | None = None) -> Outcome:
        try:
            archived = await asyncio.to_thread(self._ledger.record_document, self._name, prepared)
        except (OSError, PrintProxyError) as error:
            return Outcome(Result.FAILED, f"cannot archive the document: {error}")
        outcome = await self._print(prepared, timeout)
        try:
            await asyncio.to_thread(self._ledger.record_outcome, archived, outcome)
        except (OSError, PrintProxyError) as error:
            log.error("outcome_not_archived", remote_id=prepared.remote_id, error=str(error))
        return outcome

    async def recover(self, remote_id: str, since: float) -> Outcome:
        try:
            return await asyncio.to_thread(self._ledger.settle, remote_id, since)
        except (OSError, PrintProxyError) as error:
            log.error("outcome_not_archived", remote_id=remote_id, error=str(error))
            return INTERRUPTED

    async def cancel(self, remote_id: str, spooler_job_id: str) -> Cancellation:
        if not spooler_job_id.isdecimal():
            return Cancellation.OWNERSHIP_MISMATCH
        job_id = Attribute("job-id", Tag.INTEGER, [int(spooler_job_id)])
        try:
            found = await self._server.ask(Operation.GET_JOB_ATTRIBUTES, self._name, [job_id])
            if first(found, "job-state", 0) >= _FIRST_FINAL_STATE:
                return Cancellation.ALREADY_ABSENT
            if first(found, "document-name-supplied") != _document_name(remote_id):
                return Cancellation.OWNERSHIP_MISMATCH
            await self._server.ask(Operation.CANCEL_JOB, self._name, [job_id])
        except CupsError as error:
            if isinstance(error, DeclinedError) and error.status in (NOT_FOUND, NOT_POSSIBLE):
                return Cancellation.ALREADY_ABSENT
            log.warning("cancel_failed", remote_id=remote_id, error=str(error))
            return Cancellation.FAILED
        try:
            await asyncio.to_thread(self._ledger.record_cancellation, remote_id)
        except (OSError, PrintProxyError) as error:
            log.error("cancellation_not_archived", remote_id=remote_id, error=str(error))
        return Cancellation.CANCEL_REQUESTED

    async def _print(self, job: RemoteJob, timeout: float | None) -> Outcome:
        naming = [
            Attribute("job-name", Tag.NAME, [attributes.job_name(job.title)]),
            Attribute("document-name", Tag.NAME, [_document_name(job.remote_id)]),
            Attribute("document-format", Tag.MIME_TYPE, [_MEDIA_TYPES[job.format]]),
        ]
        options = attributes.job_attributes(job.options)
        silence = timeout or _SUBMISSION_SILENCE
        try:
            async with asyncio.timeout(timeout):
                found = await self._server.ask(
                    Operation.PRINT_JOB, self._name, naming, options, job.document, silence
                )
        except DeclinedError as error:
            return Outcome(Result.FAILED, str(error), transient=error.transient)
        except CupsError as error:
            return Outcome(Result.UNKNOWN, str(error))
        except TimeoutError:
            return Outcome(Result.UNKNOWN, f"CUPS did not answer within {timeout:g} s")
        if (number := first(found, "job-id")) is None:
            return Outcome(Result.UNKNOWN, "CUPS answered without a job id")
        return Outcome(Result.ACCEPTED, f"CUPS accepted job {self._name}-{number}", str(number))


def _document_name(remote_id: str) -> str:
    """Marks a job as ours: CUPS reuses its numbers, and the title is the sender's to choose."""
    return "printproxy-" + hashlib.sha256(remote_id.encode()).hexdigest()[:32]
