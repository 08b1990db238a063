"""Wall-clock time as it is written in records. Durations use `time.monotonic()` instead."""

from datetime import UTC, datetime


def stamp(moment: datetime | None = None) -> str:
    """UTC with microseconds, of fixed width so that stamps compare as text."""
    moment = datetime.now(UTC) if moment is None else moment.astimezone(UTC)
    return moment.isoformat(timespec="microseconds")[:-6] + "Z"


def local(utc_stamp: str) -> str:
    return f"{datetime.fromisoformat(utc_stamp).astimezone():%Y-%m-%d %H:%M:%S}"
