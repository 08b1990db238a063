"""How long ago something was."""

from datetime import UTC, datetime

_UNITS = (("d", 86400, 2), ("h", 3600, 2), ("min", 60, 1))


def age_of(utc_stamp: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(utc_stamp)).total_seconds()


def duration(seconds: float) -> str:
    for unit, length, fewest in _UNITS:
        if seconds >= length * fewest:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} s"


def ago(seconds: float) -> str:
    return f"{duration(seconds)} ago" if seconds >= 60 else "just now"
