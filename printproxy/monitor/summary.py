"""The message that sums up each day for the owner, with its findings."""

from datetime import date, datetime, time
from functools import partial
from pathlib import Path

from babel.dates import format_date

from printproxy.monitor.alert_notes import console_link
from printproxy.monitor.amounts import written_amount
from printproxy.monitor.notifier import Note
from printproxy.receipts.reports.books import Books
from printproxy.receipts.reports.wording import Wording
from printproxy.settings import Settings
from printproxy.system import clock, state_file
from printproxy.system.language import translations
from printproxy.system.period import DAY

# Discord takes 2,000 characters.
MOST_FINDINGS, LONGEST_FINDING = 6, 180
MOST_DAYS_BEHIND = 3


class Summaries:
    def __init__(self, path: Path, settings: Settings, send_at: time, books: Books) -> None:
        self._path, self._settings, self._send_at, self._books = path, settings, send_at, books
        if stored := state_file.load(path):
            self._last_sent = date.fromisoformat(stored["day"])
        else:
            self._pass(self._latest_due())
        self._in_hand = self._last_sent

    def next_note(self) -> Note | None:
        latest = self._latest_due()
        if self._last_sent > latest + MOST_DAYS_BEHIND * DAY:  # the clock was ahead
            self._pass(latest)
        while self._last_sent < latest and self._books.catch_up() >= 1:
            self._in_hand = max(self._last_sent + DAY, latest - (MOST_DAYS_BEHIND - 1) * DAY)
            if note := summary_of(self._in_hand, self._settings, self._books):
                return note
            self.sent()
        return None

    def sent(self) -> None:
        self._pass(self._in_hand)

    def _latest_due(self) -> date:
        """A day's summary is due at the first SUMMARY_AT after the day has ended."""
        calendar, now = self._settings.calendar, clock.stamp()
        today = calendar.day_of(now)
        on = today + DAY * (self._send_at < calendar.day_starts_at)
        is_time = now >= clock.stamp(datetime.combine(on, self._send_at, calendar.zone))
        return today - DAY if is_time else today - 2 * DAY

    def _pass(self, day: date) -> None:
        self._last_sent = day
        state_file.save(self._path, {"day": day.isoformat()})


def summary_of(day: date, settings: Settings, books: Books) -> Note | None:
    """None if there is nothing to tell."""
    language, period = settings.language, settings.calendar.period(day)
    words, money = translations(language), partial(written_amount, language=language)
    wording = Wording(language, settings.calendar, money)
    totals, findings = books.report(period).totals, books.findings(period)
    found = [
        wording.sentence(one)[:LONGEST_FINDING] for one in findings.found if not one.explanation
    ]
    caveats = wording.report_caveats(totals)
    if not (totals.sales or totals.takings or found or any(one.count for one in caveats)):
        return None

    takings = words.ngettext(
        "Takings: %(takings)s from %(count)s sale.",
        "Takings: %(takings)s from %(count)s sales.",
        totals.sales,
    )
    lines = [takings % {"takings": money(totals.takings), "count": totals.sales}]
    if (before := books.report(settings.calendar.period(day - 7 * DAY)).totals).sales:
        lines.append(
            words.gettext("A week before: %(takings)s.") % {"takings": money(before.takings)}
        )
    lines += ["", words.gettext("Worth a look:") if found else words.gettext("No findings.")]
    lines += [f"• {sentence}" for sentence in found[:MOST_FINDINGS]]
    if more := len(found[MOST_FINDINGS:]):
        lines.append(
            words.ngettext("And %(count)s more.", "And %(count)s more.", more) % {"count": more}
        )
    lines += ["", *(one.text for one in caveats if one.count or not one.selection)]
    lines += wording.findings_caveats(findings)
    lines += ["", console_link(settings, f"/day?day={day}")]
    title = f"{settings.site_name}: {format_date(day, 'full', language)}"
    return Note(title, "\n".join(lines).strip(), "warning" if found else "info")
