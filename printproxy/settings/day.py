"""Keys that say when the site's day begins."""

import re
from datetime import time
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field

from printproxy.settings.fields import Keys
from printproxy.system.period import Calendar


def _zone_name(typed: str) -> str:
    try:
        return ZoneInfo(typed).key
    except (KeyError, ValueError, OSError):
        names = {name.casefold(): name for name in available_timezones()}
    if name := names.get(typed.casefold().replace(" ", "_")):
        return name
    raise ValueError("write a zone such as Europe/Rome: `timedatectl list-timezones` lists them")


def _time_of_day(typed: str) -> str:
    if found := re.fullmatch(r"([01]?[0-9]|2[0-3])(?:[:.]([0-5][0-9])(?::00)?)?", typed):
        return f"{found[1]:0>2}:{found[2] or '00'}"
    raise ValueError("write a time of day from 00:00 to 23:59, such as 04:00")


class DayKeys(Keys):
    timezone: Annotated[str, AfterValidator(_zone_name)] | None = Field(
        None, description="Such as Europe/Rome. Empty is the machine's zone."
    )
    day_starts_at: Annotated[str, AfterValidator(_time_of_day)] = Field(
        "00:00", description="What is printed before this time counts for the day before."
    )

    @property
    def calendar(self) -> Calendar:
        zone = ZoneInfo(self.timezone) if self.timezone else None
        return Calendar(zone, time.fromisoformat(self.day_starts_at))
