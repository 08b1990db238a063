"""A stretch of time as people type it, in local time."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from printproxy.system import clock
from printproxy.system.errors import UsageError

DAYS_AGO = {"today": 0, "yesterday": 1}


@dataclass(frozen=True)
class Period:
    """UTC stamps. `since` is inside the period and `until` is not."""

    since: str = ""
    until: str = "~"

    @classmethod
    def parse(cls, since: str | None, until: str | None) -> "Period":
        """A day given as `until` counts whole."""
        period = cls(
            _stamp(since, timedelta()) if since else cls.since,
            _stamp(until, timedelta(days=1)) if until else cls.until,
        )
        if period.since >= period.until:
            raise UsageError(f"{since!r} is not before {until!r}: swap them")
        return period

    def __contains__(self, utc_stamp: str) -> bool:
        return self.since <= utc_stamp < self.until


def _stamp(typed: str, past_bare_day: timedelta) -> str:
    day_text, *rest = typed.strip().lower().replace("/", "-").split(maxsplit=1) or [""]
    try:
        if day_text in DAYS_AGO:
            day = datetime.now().astimezone().date() - timedelta(days=DAYS_AGO[day_text])
        elif "t" in day_text:
            return clock.stamp(datetime.fromisoformat(typed.strip().upper()))
        else:
            year, month, number = day_text.split("-")
            day = date(int(year) if len(year) == 4 else 0, int(month), int(number))
        if not rest:
            return clock.stamp(datetime.combine(day + past_bare_day, time()))
        hour, colon, minutes = rest[0].partition(":")
        return clock.stamp(datetime.combine(day, time.fromisoformat(f"{hour:0>2}{colon}{minutes}")))
    except (ValueError, OverflowError):
        raise UsageError(
            f"cannot read the date {typed!r}: write today, yesterday or year-month-day, "
            "as in 2026-03-14 or '2026-03-14 19:30'"
        ) from None
