"""The whole site check, and the timeouts that its measurements call for."""

import math
from collections.abc import Iterator, Sequence

from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.listing import newest_first
from printproxy.settings import ProxyConfig, Settings
from printproxy.setup.sitecheck import machine
from printproxy.setup.sitecheck.finding import Observation
from printproxy.setup.sitecheck.gaps import Gaps, find_gaps
from printproxy.setup.sitecheck.printer import PrinterCheck
from printproxy.setup.sitecheck.queries import check_queries
from printproxy.setup.sitecheck.wire import Patience
from printproxy.system.terminal import counted

# A gap is the worst of thousands of receipts; the others come from a few tries on a quiet network.
GAP_MARGIN, WIRE_MARGIN = 2, 4


def survey(
    settings: Settings, routes: Sequence[ProxyConfig], patience: Patience, *, with_paper: bool
) -> Iterator[Observation]:
    yield machine.check_disk(settings)
    yield machine.judge_flushes(machine.time_flushes(settings))
    yield machine.check_clock()
    connects, pauses = [], []
    replies: list[float] = []
    for route in routes:
        check = PrinterCheck(settings, route, patience)
        yield from check.run(with_paper=with_paper)
        yield from check_queries(settings, route, patience)
        if check.direct:
            connects.append(check.direct.connect_seconds)
            replies += check.direct.reply_seconds
        if check.printing_seconds:
            replies.append(check.printing_seconds)
        entries = newest_first(Layout.of(settings, route.archive_name))
        gaps = find_gaps(entries, settings.idle_timeout)
        yield _judge_gaps(route, gaps)
        if gaps.receipts:
            pauses.append(gaps.longest)
    yield recommend(settings, "connect_timeout", connects, WIRE_MARGIN, "slowest connection")
    yield recommend(settings, "printer_response_timeout", replies, WIRE_MARGIN, "slowest answer")
    yield recommend(settings, "idle_timeout", pauses, GAP_MARGIN, "longest pause in a receipt")


def recommend(
    settings: Settings, key: str, measured: list[float], margin: int, what: str
) -> Observation:
    """Never shorter than what is set: a short sample cannot show that less is safe."""
    current = getattr(settings, key)
    if not measured:
        return Observation(
            "timeouts", key.upper(), "skipped", f"keep {current:g}: nothing to go by"
        )
    reason = f"the {what} was {max(measured):.2f} s"
    if (needed := max(measured) * margin) <= current:
        return Observation("timeouts", key.upper(), "ok", f"keep {current:g}: {reason}")
    advice = f"set {key.upper()}={math.ceil(needed)} (now {current:g}): {reason}"
    return Observation("timeouts", key.upper(), "warning", advice)


def _judge_gaps(route: ProxyConfig, gaps: Gaps) -> Observation:
    if not gaps.receipts:
        detail = "no receipts yet: run this again after a day's work"
        return Observation(route.name, "pauses", "skipped", detail)
    detail = f"at most {gaps.longest:.2f} s inside {counted(gaps.receipts, 'archived job')}"
    if gaps.split:
        detail += (
            f"; {counted(gaps.split, 'receipt')} printed whole but became two jobs in the archive"
        )
    return Observation(route.name, "pauses", "warning" if gaps.split else "ok", detail)
