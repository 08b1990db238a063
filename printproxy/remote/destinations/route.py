"""One of the proxy's routes as a destination. The daemon prints; its ledger says how that went."""

import asyncio
import dataclasses
import threading
import time
from concurrent.futures import Future
from contextlib import suppress

from printproxy.archive.ledger import job as archive
from printproxy.archive.ledger.records import Fields
from printproxy.archive.ledger.store import Store
from printproxy.daemon.control import client
from printproxy.printers.dialects import known
from printproxy.printers.health import Condition
from printproxy.remote.destinations import evidence
from printproxy.remote.destinations.destination import OfferState, PrinterOffer, ScanError
from printproxy.remote.destinations.raster import RasterRequest, rasterise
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
from printproxy.settings import ProxyConfig, Settings
from printproxy.system.errors import ConfigError, PrintProxyError
from renderers import profiles
from renderers.options import RenderOptions

_RECOVERY_SECONDS = 10  # for the daemon to finish a job that it took just before our crash
_REASONS = {
    Condition.PAPER_OUT: "media-empty-error",
    Condition.COVER_OPEN: "cover-open-error",
    Condition.ERROR: "other-error",
    Condition.OFFLINE: "offline-error",
    Condition.PAPER_LOW: "media-low-warning",
}


class RouteDestination:
    def __init__(self, settings: Settings, route: ProxyConfig, store: Store) -> None:
        self.id = route.id
        self._settings = settings
        self._route = route
        self._store = store
        self._format = Format.ZPL if route.is_zpl else Format.PDF
        if self._format is Format.PDF and not self._has("bitImageRaster"):
            raise ConfigError(
                f"REMOTE_PRINTERS has {route.name}, but a {route.profile} cannot print the "
                "pictures that a PDF becomes: take it off the list"
            )

    async def describe(self) -> PrinterOffer:
        report = await self._report()
        running = "refusal" in report
        reasons = tuple(_REASONS[Condition(name)] for name in report.get("troubles", ()))
        if report.get("stalled") and not any(reason.endswith("-error") for reason in reasons):
            reasons += (_REASONS[Condition.OFFLINE],)
        is_stopped = any(reason.endswith("-error") for reason in reasons)
        ready = running and not report["refusal"] and not is_stopped
        if running and report["reachable"] is False:
            reasons = ("offline-report",)
        elif not (ready or is_stopped):
            reasons = ("other-error",) if running else ("offline-report", "shutdown")
        busy = report.get("waiting", 0)
        working = OfferState.PROCESSING if busy else OfferState.IDLE
        return PrinterOffer(
            id=self.id,
            name=self._route.name,
            formats=frozenset({self._format}),
            state=working if ready else OfferState.STOPPED,
            accepting_jobs=ready,
            reasons=reasons,
            active_jobs=busy,
            uri=f"socket://{self._route.printer}",
            driver=known.of_device(self._route.profile, report).title,
        )

    async def prepare(self, job: RemoteJob) -> RemoteJob:
        documents.check(job, frozenset({self._format}), self._route.name)
        if job.format is Format.PDF:
            job = await self._rasterised(job)
        limit = self._settings.max_job_bytes
        return await asyncio.to_thread(documents.with_copies_written_out, job, limit)

    async def submit(self, prepared: RemoteJob, timeout: float | None = None) -> Outcome:
        began = time.time()
        try:
            record = await asyncio.wrap_future(self._hand_over(prepared, timeout))
        except client.NotSubmittedError as error:
            return Outcome(Result.FAILED, str(error), transient=True)
        except client.OutcomeUnknownError as error:
            recorded = await self._recorded(prepared.remote_id, began)
            return recorded or Outcome(Result.UNKNOWN, str(error))
        return evidence.outcome_of(record)

    async def recover(self, remote_id: str, since: float) -> Outcome:
        with suppress(TimeoutError, ScanError):
            async with asyncio.timeout(_RECOVERY_SECONDS):
                while remote_id in (await self._report()).get("remote_ids", ()):
                    await asyncio.sleep(0.1)
        return await self._recorded(remote_id, since) or INTERRUPTED

    async def cancel(self, remote_id: str, spooler_job_id: str) -> Cancellation:
        return Cancellation.UNSUPPORTED

    async def _report(self) -> Fields:
        """Empty while the daemon or this route is not running."""
        try:
            status = await asyncio.to_thread(client.daemon_status, self._settings)
        except (OSError, PrintProxyError) as error:
            raise ScanError(f"cannot ask printproxy about {self.id}: {error}") from error
        return dict(status["routes"].get(self.id, {})) if status else {}

    def _has(self, feature: str) -> bool:
        model = profiles.database()["profiles"][profiles.library_name(self._route.profile)]
        return bool(model["features"].get(feature))

    async def _rasterised(self, job: RemoteJob) -> RemoteJob:
        target = job.document.with_suffix(".escpos")
        route, learnt = self._route, None
        with suppress(OSError, PrintProxyError):
            learnt = await asyncio.to_thread(client.learn_head_width, self._settings, self.id)
        report = learnt or {}
        if report.get("needs_profile"):
            raise JobRefusedError(f"{route.name}: {known.NEEDS_PROFILE}")
        dialect = known.of_device(route.profile, report)
        assert dialect.writer
        options = RenderOptions(profile=route.profile, paper_width_mm=route.paper_width_mm)
        writer = dialect.writer(known.options_for(options, bool(report.get("has_narrow_head"))))
        request = RasterRequest(
            dots=writer.dots,
            dpi=writer.geometry.dpi,
            command_set=dialect.name,
            profile=route.profile,
            cutter=self._has("paperPartCut") or self._has("paperFullCut"),
            max_bytes=self._settings.max_job_bytes,
            enlarge=job.options.scaling != "none",
            landscape=job.options.orientation == "landscape",
        )
        await rasterise(job.document, target, request)
        return dataclasses.replace(job, document=target)

    def _hand_over(self, job: RemoteJob, timeout: float | None) -> Future[archive.Job]:
        """Out of paper, this can take hours: it must hold up neither a shared pool nor our exit."""
        future: Future[archive.Job] = Future()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(
                    client.submit(self._settings, self.id, job.document, job.remote_id, timeout)
                )
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work, name=f"{self.id}-submit", daemon=True).start()
        return future

    async def _recorded(self, remote_id: str, since: float) -> Outcome | None:
        record = await asyncio.to_thread(evidence.find, self._store, remote_id, since)
        return evidence.outcome_of(record) if record else None
