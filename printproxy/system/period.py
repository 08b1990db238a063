"""The site's days, and a stretch of time as people type it."""

import os
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from time import tzset
from zoneinfo import ZoneInfo

from printproxy.system import clock
from printproxy.system.errors import UsageError

DAYS_AGO = {"today": 0, "yesterday": 1}
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    """UTC stamps. `since` is inside the period and `until` is not."""

    since: str = ""
    until: str = "~"

    @classmethod
    def parse(
        cls, since: str | None, until: str | None, calendar: "Calendar | None" = None
    ) -> "Period":
        """A day given as `until` counts whole. Without a calendar, load the settings first."""
        calendar = calendar or site_calendar()
        period = cls(
            _stamp(since, calendar, timedelta()) if since else cls.since,
            _stamp(until, calendar, DAY) if until else cls.until,
        )
        if period.since >= period.until:
            raise UsageError(f"{since!r} is not before {until!r}: swap them")
        return period

    def __contains__(self, utc_stamp: str) -> bool:
        return self.since <= utc_stamp < self.until


@dataclass(frozen=True)
class Calendar:
    """A day runs from its start to the next day's, and has the date on which it started."""

    zone: ZoneInfo | None = None  # None is the machine's
    day_starts_at: time = time()

    def local(self, utc_stamp: str) -> datetime:
        return datetime.fromisoformat(utc_stamp).astimezone(self.zone)

    def to_the_minute(self, utc_stamp: str) -> str:
        return f"{self.local(utc_stamp):%Y-%m-%d %H:%M}"

    def day_of(self, utc_stamp: str) -> date:
        # By instants and not by the wall clock, which may show the day's start twice or never.
        day = self.local(utc_stamp).date()
        return day if utc_stamp >= self.start_of(day) else day - DAY

    def today(self) -> date:
        return self.day_of(clock.stamp())

    def start_of(self, day: date) -> str:
        return clock.stamp(datetime.combine(day, self.day_starts_at, self.zone))

    def period(self, first: date, last: date | None = None) -> Period:
        """One day, or those from `first` to `last`."""
        return Period(self.start_of(first), self.start_of((last or first) + DAY))


_in_use, _inherited_zone = Calendar(), os.environ.get("TZ")


def site_calendar() -> Calendar:
    """That of the settings that this process has loaded."""
    return _in_use


def use_calendar(calendar: Calendar) -> None:
    """Its zone becomes the process's, so that `astimezone()` and workers follow it too."""
    global _in_use
    if calendar.zone or _in_use.zone:
        os.environ.pop("TZ", None)
        if zone := calendar.zone.key if calendar.zone else _inherited_zone:
            os.environ["TZ"] = zone
        tzset()
    _in_use = calendar


def _stamp(typed: str, calendar: Calendar, past_bare_day: timedelta) -> str:
    day_text, *rest = typed.strip().lower().replace("/", "-").split(maxsplit=1) or [""]
    try:
        if day_text in DAYS_AGO:
            day = calendar.today() - timedelta(days=DAYS_AGO[day_text])
        elif "t" in day_text:
            return _in_zone(datetime.fromisoformat(typed.strip().upper()), calendar)
        else:
            year, month, number = day_text.split("-")
            day = date(int(year) if len(year) == 4 else 0, int(month), int(number))
        if not rest:
            return calendar.start_of(day + past_bare_day)
        hour, colon, minutes = rest[0].partition(":")
        moment = datetime.combine(day, time.fromisoformat(f"{hour:0>2}{colon}{minutes}"))
        # "yesterday 01:30" is in yesterday's service. A date with a time is as a clock shows them.
        is_after_midnight = day_text in DAYS_AGO and moment.time() < calendar.day_starts_at
        return _in_zone(moment + DAY * is_after_midnight, calendar)
    except (ValueError, OverflowError):
        raise UsageError(
            f"cannot read the date {typed!r}: write today, yesterday or year-month-day, "
            "as in 2026-03-14 or '2026-03-14 19:30'"
        ) from None


def _in_zone(moment: datetime, calendar: Calendar) -> str:
    return clock.stamp(moment.replace(tzinfo=moment.tzinfo or calendar.zone))
