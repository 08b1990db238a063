"""Streams a job's document to a private file, trusting only the job's length and hash."""

import asyncio
import hashlib
import shutil
from pathlib import Path

import httpx
import structlog

from printproxy.remote.jobs.job import JobRefusedError
from printproxy.remote.qqq.client import UnreachableError
from printproxy.remote.qqq.connector.device import DeviceClient
from printproxy.remote.qqq.connector.pacing import Bandwidth, backoff
from printproxy.remote.qqq.wire.conventions import MalformedError, RefusedError
from printproxy.remote.qqq.wire.jobs import PrintJob
from printproxy.remote.qqq.wire.realtime import RealtimeSettings
from printproxy.system import disk

# A host that is down gets the whole download time; one that keeps breaking off gets this.
BROKEN_BODIES_ALLOWED = 3
SPARE_BYTES = 64 << 20  # the tills' tickets are spooled on the same disk
log = structlog.get_logger()


class _BrokenBodyError(UnreachableError):
    pass


class Downloads:
    def __init__(self, client: DeviceClient) -> None:
        self._client = client
        self._bandwidth = Bandwidth()

    async def fetch(self, job: PrintJob, path: Path, settings: RealtimeSettings) -> None:
        """Raises JobRefusedError, or RefusedError when the host no longer admits this device."""
        try:
            if shutil.disk_usage(path.parent).free < 2 * job.content_length + SPARE_BYTES:
                raise JobRefusedError("the site's disk has no room for the document")
            async with asyncio.timeout(settings.download_timeout_millis / 1000):
                await self._keep_trying(job, path, settings)
        except TimeoutError:
            raise JobRefusedError("the download took longer than downloadTimeoutMillis") from None
        except OSError as error:
            raise JobRefusedError(f"cannot store the document: {error.strerror}") from None

    async def _keep_trying(self, job: PrintJob, path: Path, settings: RealtimeSettings) -> None:
        broken = failures = 0
        while True:
            try:
                return await self._try(job, path, settings)
            except (RefusedError, UnreachableError, MalformedError) as error:
                broken += isinstance(error, _BrokenBodyError)
                hopeless = broken >= BROKEN_BODIES_ALLOWED
                if isinstance(error, RefusedError):
                    if error.denied:
                        raise
                    hopeless = error.status < 500 and error.status not in (408, 429)
                if hopeless:
                    raise JobRefusedError(f"the download failed: {error}") from None
                log.warning("a download will be repeated", job=job.job_id, reason=str(error))
            failures += 1
            await asyncio.sleep(backoff(settings, failures))

    async def _try(self, job: PrintJob, path: Path, settings: RealtimeSettings) -> None:
        timeout = httpx.Timeout(
            settings.download_idle_timeout_millis / 1000,
            connect=settings.download_connect_timeout_millis / 1000,
        )
        route = self._client.path("jobs", job.job_id, "content")
        digest, length = hashlib.sha256(), 0
        async with self._client.stream("GET", route, timeout=timeout) as response:
            disk.remove(path)
            with open(disk.open_to_write(path), "wb") as file:
                try:
                    async for chunk in response.aiter_raw():
                        if (length := length + len(chunk)) > job.content_length:
                            raise JobRefusedError("the document is longer than the job says")
                        digest.update(chunk)
                        file.write(chunk)
                        rate = settings.max_download_bytes_per_second
                        await self._bandwidth.spend(len(chunk), rate)
                except httpx.RequestError as error:
                    if length < job.content_length:
                        raise _BrokenBodyError(f"it broke off after {length} bytes") from error
        if length < job.content_length:
            raise JobRefusedError("the document is shorter than the job says")
        if digest.hexdigest() != job.content_sha256:
            raise JobRefusedError("the document's SHA-256 is not the job's")
