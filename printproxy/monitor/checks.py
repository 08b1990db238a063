"""Verifies the archive now and then, and whenever the last verdict may have stopped being true."""

import time

from printproxy.archive.ledger.follower import Follower
from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.ledger.layout import all_layouts
from printproxy.archive.ledger.records import marker
from printproxy.archive.upkeep import verdict
from printproxy.archive.upkeep.verify import verify
from printproxy.settings import Settings
from printproxy.system.ages import age_of

# Files restored from a backup leave no record, so a failure is looked at again.
AFTER_FAILURE_SECONDS = 3600
_UPSETS = ("break", "repair", "restore")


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
        self._ledgers = {one: Follower.from_the_end(one, None) for one in all_layouts(settings)}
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
            ledger = self._ledgers.setdefault(layout, Follower(layout, None))
            ledger.markers = tuple(marker("type", kind) for kind in _UPSETS)
            upset |= ledger.start_over_if_cut()
            upset |= bool([event for event in ledger.read() if event.type in _UPSETS])
        return upset
