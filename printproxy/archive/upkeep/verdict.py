"""The outcome of the latest full verification, whoever ran it."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from printproxy.archive.ledger.findings import Report
from printproxy.settings import Settings
from printproxy.system import clock, state_file


@dataclass(frozen=True)
class Verdict:
    at: str
    jobs: int
    problems: int  # that nobody has acknowledged


def record(settings: Settings, report: Report) -> None:
    """Best effort: the caller has the report itself to show."""
    with suppress(OSError):
        if settings.spool_dir.is_dir():
            state_file.save(
                _path(settings), asdict(Verdict(clock.stamp(), report.jobs, len(report.new)))
            )


def latest(settings: Settings) -> Verdict | None:
    stored = state_file.load(_path(settings))
    return Verdict(stored["at"], stored["jobs"], stored["problems"]) if stored else None


def _path(settings: Settings) -> Path:
    return settings.spool_dir / "verification.json"
