"""Takes a job from RECEIVED to its outcome, and reaches a spooler at most once on the way.

A job's task outlives any one connection. It prints only after SUBMITTING is both in the journal
and acknowledged, so neither side can believe that a printed job is still to be done.
"""

import asyncio
from collections import defaultdict

import structlog

from printproxy.remote.destinations.destination import Destination, ScanError
from printproxy.remote.destinations.exposed import ExposedPrinters
from printproxy.remote.jobs.job import JobRefusedError, Outcome, PrintOptions, RemoteJob, Result
from printproxy.remote.jobs.journal import Journal, JournalEntry, Stage
from printproxy.remote.jobs.outbox import Message
from printproxy.remote.qqq.connector.device import DeviceClient
from printproxy.remote.qqq.connector.downloads import Downloads
from printproxy.remote.qqq.connector.host_state import HostState
from printproxy.remote.qqq.connector.inventory import described, destination_for
from printproxy.remote.qqq.connector.pacing import Allowance
from printproxy.remote.qqq.connector.reports import Reports, job_event
from printproxy.remote.qqq.wire.conventions import MalformedError, RefusedError
from printproxy.remote.qqq.wire.jobs import JobStatus, PrintJob
from printproxy.remote.qqq.wire.realtime import RealtimeSettings

_STATUSES = {
    Result.ACCEPTED: JobStatus.SPOOLED,
    Result.FAILED: JobStatus.FAILED,
    Result.UNKNOWN: JobStatus.OUTCOME_UNKNOWN,
}
log = structlog.get_logger()


def final_event(job_id: str, outcome: Outcome) -> Message:
    return job_event(job_id, _STATUSES[outcome.result], outcome.message, outcome.spooler_job_id)


class Printing:
    def __init__(
        self,
        site: ExposedPrinters,
        journal: Journal,
        client: DeviceClient,
        host_state: HostState,
        reports: Reports,
    ) -> None:
        self._site, self._journal, self._host_state, self._reports = (
            site,
            journal,
            host_state,
            reports,
        )
        self._downloads = Downloads(client)
        self._printers: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._staged = Allowance(host_state, lambda: host_state.settings.max_staged_bytes)
        self._fetching = Allowance(host_state, lambda: host_state.settings.max_concurrent_downloads)
        self._spooling = Allowance(host_state, lambda: host_state.settings.max_concurrent_prints)
        self.submitting: set[str] = set()

    async def settle_interrupted(self) -> None:
        """At start-up. The protocol makes these unknown; the archive's word goes along."""
        for entry in await self._journal.unfinished():
            if entry.stage is Stage.SUBMITTING:
                found = await self._site.recover(self._journal, entry)
                message = "the connector restarted while it was submitting the job"
                if found.result is not Result.UNKNOWN:
                    message += f"; by the archive, {found.message}"
                await self._finish(entry.id, Outcome(Result.UNKNOWN, message, found.spooler_job_id))

    async def carry_out(self, entry: JournalEntry) -> None:
        try:
            job, settings = PrintJob.parse(entry.details), self._host_state.settings
            _check_limits(job, settings)
            destination = destination_for(self._site, job.printer_id)
            # Nothing is awaited before this lock, so a printer's jobs keep their order.
            async with self._printers[destination.id], self._staged.hold(job.content_length):
                try:
                    outcome = await self._print(job, destination, settings)
                except JobRefusedError as error:
                    outcome = Outcome(Result.FAILED, str(error))
                await self._finish(entry.id, outcome)
        except MalformedError as error:
            await self._finish(entry.id, Outcome(Result.FAILED, f"the job is not valid: {error}"))
        except JobRefusedError as error:
            await self._finish(entry.id, Outcome(Result.FAILED, str(error)))
        finally:
            self.submitting.discard(entry.id)

    async def _print(
        self, job: PrintJob, destination: Destination, settings: RealtimeSettings
    ) -> Outcome:
        await self._require_acknowledgment(job)
        await self._download(job, settings)
        options = PrintOptions(
            copies=job.options.copies,
            paper_mm=job.options.paper_mm,
            scaling="fit" if job.options.scale == "FIT" else "none",
        )
        remote_id, path = (
            self._journal.remote_id(job.job_id),
            self._journal.document_path(job.job_id),
        )
        async with self._spooling.hold():
            prepared = await destination.prepare(
                RemoteJob(remote_id, job.title, job.format, path, options)
            )
            # Until here a restart loses nothing, so this is the place to wait for a host.
            await self._host_state.until(
                lambda: self._host_state.link and not self._host_state.stopping
            )
            self.submitting.add(job.job_id)
            await _check_media(job, destination)
            intent = job_event(job.job_id, JobStatus.SUBMITTING)
            await self._journal.begin_submission(job.job_id, destination.id, intent)
            await self._require_acknowledgment(job)
            return await destination.submit(
                prepared, settings.native_submission_timeout_millis / 1000
            )

    async def _download(self, job: PrintJob, settings: RealtimeSettings) -> None:
        while True:
            try:
                async with self._fetching.hold():
                    path = self._journal.document_path(job.job_id)
                    return await self._downloads.fetch(job, path, settings)
            except RefusedError as denial:
                self._host_state.deny(denial)
                await self._host_state.until(
                    lambda: self._host_state.link and not self._host_state.denial
                )

    async def _require_acknowledgment(self, job: PrintJob) -> None:
        if refusal := await self._reports.refusal_for(job.job_id):
            raise JobRefusedError(f"not printed, because {refusal}")

    async def _finish(self, job_id: str, outcome: Outcome) -> None:
        await self._journal.finish(job_id, outcome, final_event(job_id, outcome))
        self._reports.nudge()
        say = log.info if outcome.result is Result.ACCEPTED else log.error
        say("job ended", job=job_id, status=_STATUSES[outcome.result].value, note=outcome.message)


def _check_limits(job: PrintJob, settings: RealtimeSettings) -> None:
    if job.content_length > (largest := settings.largest(job.format)):
        raise JobRefusedError(f"the document is over the limit of {largest} bytes")
    if job.options.copies > settings.max_copies:
        raise JobRefusedError(f"the job is over the limit of {settings.max_copies} copies")


async def _check_media(job: PrintJob, destination: Destination) -> None:
    if selection := job.options.media_profile:
        try:
            printer = await destination.describe()
        except ScanError as error:
            raise JobRefusedError(f"cannot check the printer's media: {error}") from None
        if not (printer and described(printer, with_media=True).offers(selection)):
            raise JobRefusedError("the printer's default media is no longer the selected profile")
