"""How long the site's tills pause inside one receipt, which IDLE_TIMEOUT must outlast."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from printproxy.archive.ledger.listing import Entry
from printproxy.system.errors import PrintProxyError

RECENT_JOBS = 5000
LONGEST_PLAUSIBLE_PAUSE = 60
# A cut, and then no more than a drawer pulse, a buzzer or status requests.
_ENDS_WITH_CUT = re.compile(rb"(?:\x1dV|\x1b[im]).{0,32}\Z", re.DOTALL)


@dataclass
class Gaps:
    receipts: int = 0
    longest: float = 0
    split: int = 0  # receipts that IDLE_TIMEOUT cut into two jobs


def find_gaps(newest_first: Iterable[Entry], idle_timeout: float) -> Gaps:
    gaps = Gaps()
    following: dict[str, Entry] = {}
    for entry in islice(newest_first, RECENT_JOBS):
        job = entry.job
        if not entry.prints or job.remote_id:
            continue
        gaps.receipts += 1
        gaps.longest = max(gaps.longest, (job.longest_gap_ms or 0) / 1000)
        rest, following[job.session_id] = following.get(job.session_id), entry
        if rest and job.boundary_reason == "idle_timeout" and job.ended_at:
            between = datetime.fromisoformat(rest.job.started_at) - datetime.fromisoformat(
                job.ended_at
            )
            pause = idle_timeout + between.total_seconds()
            if pause < LONGEST_PLAUSIBLE_PAUSE and _one_receipt(entry, rest):
                gaps.split += 1
                gaps.longest = max(gaps.longest, pause)
    return gaps


def _one_receipt(first: Entry, rest: Entry) -> bool:
    """The first has no cut at its end, and the rest has one without starting afresh."""
    with suppress(PrintProxyError, OSError):  # deleted by retention, or damaged
        ending = rest.raw()
        if _ENDS_WITH_CUT.search(ending[-40:]) and not ending.startswith(b"\x1b@"):
            return not _ENDS_WITH_CUT.search(first.raw()[-40:])
    return False
