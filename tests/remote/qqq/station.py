"""The real connector on a thread, in front of spoolers that only take notes."""

import asyncio
import dataclasses
import threading
from concurrent.futures import ThreadPoolExecutor

from printproxy.remote.destinations.destination import Media, OfferState, PrinterOffer, ScanError
from printproxy.remote.destinations.exposed import ExposedPrinters
from printproxy.remote.jobs.job import INTERRUPTED, Cancellation, Format, Outcome, Result
from printproxy.remote.qqq.connector import host_state, joining, polling, realtime, service
from printproxy.remote.qqq.connector.device import DeviceClient
from printproxy.remote.qqq.connector.enrollment import EnrollmentFile
from printproxy.remote.qqq.connector.status import read_status
from printproxy.remote.qqq.origin import HostAddress
from printproxy.remote.qqq.wire.printers import DeviceProfile, PrinterInventory
from tests.remote.qqq.peers import PASSWORD, printer_entry
from tests.rig import PATIENCE, eventually

QUICK_RECONNECTS = {"reconnectMinDelayMillis": 100, "reconnectMaxDelayMillis": 1000}


class Spooler:
    def __init__(self, name):
        self.id = name
        media = Media("4 x 6", 101600, 152400, 203, 203)
        self.printer = PrinterOffer(
            name, name, frozenset(Format), OfferState.IDLE, True, media=media
        )
        self.outcome = Outcome(Result.ACCEPTED, "taken", "17")
        self.printed, self.cancelled, self.scans = [], [], 0
        self.free = threading.Event()
        self.free.set()

    def change(self, **fields):
        self.printer = dataclasses.replace(self.printer, **fields)

    async def describe(self):
        self.scans += 1
        if not self.printer:
            raise ScanError("the spooler is down")
        return self.printer

    async def prepare(self, job):
        return job

    async def submit(self, prepared, timeout=None):
        assert prepared.document.stat().st_mode & 0o777 == 0o600
        self.printed.append(prepared.document.read_bytes())
        self.options, self.timeout = prepared.options, timeout
        await self._wait_until_free()
        return self.outcome

    async def recover(self, remote_id, since):
        return INTERRUPTED

    async def cancel(self, remote_id, spooler_job_id):
        self.cancelled.append(spooler_job_id)
        await self._wait_until_free()
        return Cancellation.CANCEL_REQUESTED

    async def _wait_until_free(self):
        while not self.free.is_set():
            await asyncio.sleep(0.01)


class Station:
    @staticmethod
    def hurry(patch):
        quick = host_state.DEFAULT_SETTINGS.model_copy(update={"reconnect_min_delay_millis": 100})
        patch(host_state, "DEFAULT_SETTINGS", quick)
        patch(polling.Polling, "_rest", lambda self: asyncio.sleep(0.05))
        patch(realtime, "SCAN_SECONDS", 0.05)
        patch(service, "FILE_CHECK_SECONDS", 0.05)

    def __init__(self, admin, folder, transport):
        folder.mkdir()
        self.admin, self.file, self.transport = admin, EnrollmentFile(folder), transport
        self.zebra, self.laser = Spooler("zebra"), Spooler("laser")
        self.labels, self.running = DeviceProfile(), None
        self.user = admin.add_user() if transport == "native" else None
        admin.settings(**QUICK_RECONNECTS)
        asyncio.run(self.enroll())

    async def enroll(self):
        origin = HostAddress.checked(self.admin.url, plaintext=True)
        login = self.user and (lambda: (self.user, PASSWORD))
        application = joining.Application(origin, self.admin.code(), "pc-1", login)
        enrollment = await joining.enroll(self.file, application)
        self.id = enrollment.device_id
        printers = {"printers": [printer_entry("zebra"), printer_entry("laser")]}
        async with DeviceClient(self.file, enrollment) as client:
            await client.send("INVENTORY", PrinterInventory.parse(printers))
        for name in ("zebra", "laser"):
            self.admin.approve(self.id, name)

    def start(self, grace=PATIENCE):
        setup = service.Setup(
            ExposedPrinters([self.zebra, self.laser]), self.file, self.labels, 30, grace
        )
        self._stop = threading.Event()

        async def run():
            stop = asyncio.Event()
            connector = asyncio.create_task(service.run_connector(setup, stop))
            while not (self._stop.is_set() or connector.done()):
                await asyncio.sleep(0.01)
            stop.set()
            await connector

        self.running = ThreadPoolExecutor(1).submit(asyncio.run, run())
        return self

    def ready(self):
        eventually(lambda: self.status.state == "ready" and self.status.printers)
        return self

    def ask_to_stop(self):
        self._stop.set()

    def stop(self):
        running, self.running = self.running, None
        if running:
            self.ask_to_stop()
            running.result(PATIENCE)

    @property
    def status(self):
        assert not (self.running and self.running.done()), self.running.exception()
        return read_status(self.file.folder)

    def problem(self):
        return eventually(lambda: self.status.problems)[0]

    def submit(self, *content, **fields):
        return self.admin.submit(self.id, *content, **fields)

    def prints(self, *content, **fields):
        return self.admin.outcome(self.submit(*content, **fields))
