"""Claims jobs when woken, and lets the journal decide whether one is new."""

import asyncio
import json

import structlog

from printproxy.remote.jobs.journal import Admission, Journal, JournalEntry, Stage
from printproxy.remote.qqq.connector.device import DeviceClient
from printproxy.remote.qqq.connector.host_state import HostState
from printproxy.remote.qqq.connector.pacing import backoff
from printproxy.remote.qqq.connector.printing import Printing, final_event
from printproxy.remote.qqq.connector.reports import Reports, job_event
from printproxy.remote.qqq.wire.conventions import Empty, RefusedError
from printproxy.remote.qqq.wire.jobs import ClaimResponse, JobReference, JobStatus

# A claim can cross a change of state on its way, and is then refused until that is applied.
RESYNCHRONIZE_SECONDS = 2
log = structlog.get_logger()


class Claims:
    def __init__(
        self,
        journal: Journal,
        client: DeviceClient,
        host_state: HostState,
        reports: Reports,
        printing: Printing,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._journal, self._client, self._host_state = journal, client, host_state
        self._reports, self._printing, self._tasks = reports, printing, tasks
        self.running: dict[str, asyncio.Task[None]] = {}
        self.answered = 0

    async def keep_claiming(self) -> None:
        """For as long as one link lasts."""
        host_state, repeats = self._host_state, 0
        # Left by a restart, or by a link that was lost while the journal was admitting one.
        for entry in await self._journal.unfinished():
            if entry.stage is Stage.RECEIVED and entry.id not in self.running:
                self._start(entry)
        while True:
            await self._reports.flush()  # until RECEIVED is acknowledged, the same job comes back
            await host_state.until(
                lambda: host_state.woken and host_state.may_claim and self._has_room()
            )
            host_state.woken = False
            if not (job := await self._claim()):
                continue
            host_state.woken = True
            repeats = 0 if await self._admit(job) else repeats + 1
            if repeats > 1:
                await asyncio.sleep(backoff(host_state.settings, repeats - 1))

    def _has_room(self) -> bool:
        """A claimed job can no longer be cancelled, so none is claimed only to wait."""
        settings = self._host_state.settings
        return len(self.running) < max(
            settings.max_concurrent_downloads, settings.max_concurrent_prints
        )

    async def _claim(self) -> dict[str, object] | None:
        path = self._client.path("jobs", "claim")
        try:
            job = (await self._client.call("POST", path, ClaimResponse, Empty())).job
        except RefusedError as error:
            if error.status != 409:
                raise
            log.warning("a claim has to wait", reason=str(error))
            patience = RESYNCHRONIZE_SECONDS if self._client.native else None
            if not await self._host_state.until(lambda: self._host_state.woken, patience):
                raise
            return None
        self.answered += 1
        return job

    async def _admit(self, job: dict[str, object]) -> bool:
        job_id = JobReference.parse(job).job_id
        fingerprint = json.dumps([job.get(key) for key in ("printerId", "format", "contentSha256")])
        received = job_event(job_id, JobStatus.RECEIVED)
        admission, entry = await self._journal.admit(job_id, fingerprint, job, received)
        if admission is Admission.NEW:
            self._start(entry)
            return True
        log.warning("the host offered a job again, which is not printed again", job=job_id)
        if entry.outcome:  # otherwise it is running, and will report for itself
            reminder = final_event(job_id, entry.outcome)
            if admission is Admission.CONFLICT:
                reminder = job_event(job_id, JobStatus.FAILED, "another job has had this jobId")
            await self._journal.outbox.post(reminder)
        return False

    def _start(self, entry: JournalEntry) -> None:
        async def run() -> None:
            try:
                await self._printing.carry_out(entry)
            finally:
                del self.running[entry.id]
                self._host_state.wake()

        self.running[entry.id] = self._tasks.create_task(run())
