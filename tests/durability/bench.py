"""A real route in this process, with real sockets, on a disk whose power can be cut at any step."""

import asyncio
import logging
import os
import socket
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import cycle, dropwhile, islice
from pathlib import Path

import pytest
import structlog
import uvloop

from printproxy.archive.ledger.job import DUPLEX
from printproxy.archive.ledger.queue import backlog
from printproxy.archive.storage import Reserve, exclusive_use
from printproxy.daemon.route import PrintProxyService
from tests.durability.medium import FATES, Medium
from tests.durability.promises import assert_promises, assert_verifies
from tests.durability.recorder import Facts, Recorder, Step
from tests.rig import PATIENCE, Proxy

HURRY = {
    "printproxy.archive.spool.archivist.FAULT_SECONDS": 0,
    "printproxy.archive.spool.spool.FEWEST_READY": 1,
    "printproxy.archive.spool.spool.READY": 2,
    "printproxy.daemon.relay.archived.RETRY_SECONDS": 0.01,
    "printproxy.daemon.relay.dispatcher.LOOK_SECONDS": 0.02,
    "printproxy.daemon.relay.listener.HANDSHAKE_SECONDS": 0,
    "printproxy.daemon.relay.relay.TICK": 0.01,
    "printproxy.daemon.relay.spooled.HEAD_START": 0.005,
    "printproxy.daemon.route.CHECK_SECONDS": 0.02,
}


class WatchedPrinter:
    """Has no thread: whoever looks reads its sockets, and so sees all that was sent until then."""

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.setblocking(False)
        self.host, self.port = self.listener.getsockname()
        self._open, self._got, self._lock = {}, [], threading.Lock()

    def look(self):
        with self._lock:
            with suppress(BlockingIOError):
                while True:
                    self._open[self.listener.accept()[0]] = len(self._got)
                    self._got.append(b"")
            for sock, index in list(self._open.items()):
                with suppress(BlockingIOError):
                    with suppress(ConnectionError):
                        while data := sock.recv(1 << 16, socket.MSG_DONTWAIT):
                            self._got[index] += data
                    sock.close()
                    del self._open[sock]
            return tuple(filter(None, self._got))

    def forget(self):
        self.look()
        assert not self._open, "a connection to the printer was left open"
        self._got = []


@dataclass
class Moment:
    medium: Medium = field(default_factory=Medium)
    facts: Facts = field(default_factory=Facts)
    story: str = "a new disk"
    next_step: Step | None = None

    def cut(self, fate, seed=0):
        return Moment(self.medium.after_cut(fate, seed), self.facts, f"{self.story}: CUT, {fate}")

    def killed(self):
        """What was not flushed is still in memory, for a later cut to take."""
        return Moment(self.medium, self.facts, f"{self.story}: KILL")


@dataclass
class Life:
    start: Moment
    steps: list[Step]
    facts: Facts
    failed: str | None

    def moments(self, without=lambda step: False):
        """Before each step, and after the last."""
        medium = self.start.medium.copy()
        for number, step in enumerate(self.steps):
            story = f"{self.start.story}\nbefore step {number}, {step}"
            yield Moment(medium.copy(), step.facts, story, step)
            if not without(step):
                medium.do(step.change)
        yield Moment(medium, self.facts, f"{self.start.story}\nat the end")

    @property
    def end(self):
        *_, last = self.moments()
        return last

    def before(self, call, target, caller, after=None):
        """The moment before the first such step that follows any of the caller `after`."""
        pairs = zip(self.moments(), self.steps, strict=False)
        return next(
            moment
            for moment, step in dropwhile(
                lambda pair: after and after not in pair[1].callers, pairs
            )
            if step.call == call and step.target.endswith(target) and caller in step.callers
        )

    def cuts(self, fates_each=None, without=lambda step: False):
        """A cut at every moment, less those that leave the same as an earlier one.

        With `fates_each`, a moment meets only so many fates, in rotation. A flush, before which
        the most is at stake, meets one more.
        """
        seen, rotation = set(), cycle(FATES)
        for number, moment in enumerate(self.moments(without)):
            is_flush = bool(moment.next_step and moment.next_step.call == "flush")
            for fate in islice(rotation, fates_each + is_flush) if fates_each else FATES:
                cut = moment.cut(fate, seed=number)
                if (left := hash((tuple(cut.medium.tree()), cut.facts))) not in seen:
                    seen.add(left)
                    yield cut


class Bench:
    def __init__(self, home, printer, mode, **keys):
        self.root, self.printer, self.sent = home / "disk", printer, []
        folders = {"DATA_DIR": self.root / "jobs", "SPOOL_DIR": self.root / "spool"}
        usual = {"DELIVERY_MODE": mode, "PROBE_INTERVAL": 0, "EMERGENCY_RESERVE_MB": 0}
        self.site = Proxy(home, printer, **folders | usual | keys)
        self.service = self.recorder = None
        self.loop = uvloop.new_event_loop()

    def record(self, start, work, failing=None):
        """The life of a process that does `work()` on that disk."""
        self.printer.forget()
        nodes = start.medium.lay_out(self.root)
        self.recorder = Recorder(self.root, nodes, start.facts, self.printer.look, failing)
        with self.recorder.installed():
            work()
        return Life(start, self.recorder.steps, self.recorder.facts, self.recorder.failed)

    def live(self, scenario, start=None, failing=None):
        """The life of a daemon that serves the scenario's tills."""
        life = self.record(start or Moment(), lambda: self.serve(scenario), failing)
        if not life.failed:
            self.assert_nothing_missed(life)
        return life

    def assert_nothing_missed(self, life):
        real = {
            os.path.relpath(path, self.root): path.read_bytes() if path.is_file() else None
            for path in self.root.rglob("*")
        }
        assert life.end.medium.as_seen() == real, "something changed files behind archive.disk"

    def recover(self, moment):
        """Start again on what is left, and check every promise. Returns that second life."""

        def restart():
            assert_verifies(self.site)  # even before recovery has tidied anything
            self.serve(None)

        with explained(moment):
            life = self.record(moment, restart)
            self.assert_recovered(life.facts)
        return life

    def assert_recovered(self, facts):
        entries = assert_promises(self.site, self.sent, facts.printed, facts.accepted)
        everything, layout = b"".join(entry.raw() for entry in entries), self.site.layout()
        assert all(data in everything for data in facts.stored), "stored bytes were lost"
        ledger = layout.ledger.read_bytes()
        assert all(line in ledger for line in facts.recorded), "a record was lost"
        assert not list(layout.staging.glob("*.staged")), "files were left in staging"
        assert not list(layout.receiving.iterdir()), "files were left in the spool"

    def serve(self, scenario):
        with exclusive_use(self.site.settings):
            self.loop.run_until_complete(self._serve(scenario))

    async def _serve(self, scenario):
        settings = self.site.settings
        self.service = PrintProxyService(
            settings, settings.proxy_configs[0], self.site.store(), Reserve(settings), lambda: None
        )
        running = asyncio.create_task(self.service.run())
        try:
            await self.settled()
            if scenario:
                await scenario(self)
                await self.settled()
        finally:
            self.service.stop()
            await running

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(self.printer.look()):
            assert time.monotonic() < deadline, f"stuck: {self.service.report()}"
            await asyncio.sleep(0.001)

    async def settled(self):
        def is_idle(_):
            report = self.service.report()
            busy = ("refusal", "clients", "waiting", "delivering", "unsealed", "archive_delay")
            if not report["listening"] or any(report[key] for key in (*busy, "storage_fault")):
                return False
            return not backlog(self.site.store())

        await self.until(is_idle)

    def till(self, ticket, first=None):
        """Connect, and send the ticket or only its first bytes."""
        self.sent.append(ticket)
        sock = self.site.connect()
        sock.sendall(ticket[:first])
        return sock

    async def hang_up(self, sock, ticket):
        """As CUPS does: half-close, and take the proxy's own close for success."""

        def has_answered(_):
            with suppress(BlockingIOError):
                return sock.recv(1) == b""

        with sock, suppress(ConnectionError):
            with suppress(OSError):
                sock.shutdown(socket.SHUT_WR)
            sock.setblocking(False)
            await self.until(has_answered)
            if ticket:
                self.recorder.learn("accepted", ticket)


@contextmanager
def explained(moment):
    try:
        yield
    except AssertionError as error:
        error.add_note(moment.story)
        raise


@contextmanager
def open_bench(mode=DUPLEX, **keys):
    # The model decides what lasts, so the files may as well be in memory.
    home = tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    printer, logging_was = WatchedPrinter(), structlog.get_config()
    bench = Bench(Path(home.name).resolve(), printer, mode, **keys)
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    try:
        with pytest.MonkeyPatch.context() as patch, printer.listener:
            for name, value in HURRY.items():
                patch.setattr(name, value)
            yield bench
    finally:
        structlog.configure(**logging_was)
        bench.loop.run_until_complete(bench.loop.shutdown_default_executor())
        bench.loop.close()
        home.cleanup()
