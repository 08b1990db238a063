"""Verifies the archive now and then, and whenever the last verdict may have stopped being true."""

import time

from printproxy.archive import reader
from printproxy.archive.keys import Keyring
from printproxy.archive.layout import all_layouts
from printproxy.archive.verify import verify
from printproxy.monitor import verdict
from printproxy.monitor.ages import age_of
from printproxy.search.index import ledger_sizes
from printproxy.settings import Settings

# Files restored from a backup leave no record, so a failure is looked at again.
AFTER_FAILURE_SECONDS = 3600
_UPSETS = (b'"type":"break"', b'"type":"repair"', b'"type":"restore"')


class HalfPace:
    """Called between batches, it rests as long as the batch took, leaving the disk to tickets."""

    def __init__(self) -> None:
        self._resumed = time.monotonic()

    def __call__(self, *_: object) -> bool:
        time.sleep(time.monotonic() - self._resumed)
        self._resumed = time.monotonic()
        return True


class Checks:
    def __init__(self, settings: Settings, keyring: Keyring) -> None:
        self._settings, self._keyring = settings, keyring
        self._read_to = ledger_sizes(settings)
        self._last_run = -float("inf")

    def run_if_due(self) -> None:
        if self._was_upset() or self._is_due():
            self._last_run = time.monotonic()
            verdict.record(self._settings, verify(self._settings, self._keyring, HalfPace()))

    def _is_due(self) -> bool:
        last, interval = verdict.latest(self._settings), self._settings.verify_interval
        if not last or last.problems:
            interval = min(interval, AFTER_FAILURE_SECONDS)
        # By our own clock too, since a full disk cannot keep the verdict.
        is_old = not last or abs(age_of(last.at)) >= interval
        return is_old and time.monotonic() - self._last_run >= interval

    def _was_upset(self) -> bool:
        upset = False
        for layout in all_layouts(self._settings):
            start = self._read_to.get(layout.name, 0)
            if start > (size := layout.ledger.stat().st_size if layout.ledger.exists() else 0):
                self._read_to[layout.name], upset = size, True
                continue
            for offset, line in reader.lines(layout.ledger, start):
                if line.endswith(b"\n"):
                    self._read_to[layout.name] = offset + len(line)
                    upset |= any(mark in line for mark in _UPSETS)
        return upset
