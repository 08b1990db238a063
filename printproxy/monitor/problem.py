"""Something that needs attention: a kind with its facts. `wording` makes sentences of it."""

from dataclasses import asdict, dataclass, field
from typing import Self

from printproxy.archive.ledger.records import Fields
from printproxy.monitor.wording import Wording, describe

OF_SENDING = frozenset({"webhook", "webhook_gone", "webhook_refused", "notification", "heartbeat"})
# Tickets are printing, and none is in doubt.
WARNINGS = OF_SENDING | {
    "paper_low",
    "needs_profile",
    "not_allowed",
    "low_disk",
    "disk_filling",
    "clock_not_set",
    "time_unknown",
    "not_recording",
    "archive_delayed",
    "offsite",
}


@dataclass(frozen=True)
class Problem:
    key: str  # the same for as long as the problem lasts
    kind: str
    facts: Fields = field(default_factory=dict)
    printer: str | None = None  # its archive's name
    job_id: str | None = None
    since: str | None = None

    @classmethod
    def of(cls, kind: str, printer: str | None = None, /, **facts: object) -> Self:
        return cls(f"{kind}:{printer}" if printer else kind, kind, facts, printer)

    @classmethod
    def from_fields(cls, stored: Fields) -> Self:
        """Release 0.1.0 stored a sentence and no facts."""
        facts = stored.get("facts", {"sentence": stored["message"]})
        about = stored["printer"], stored["job_id"], stored.get("since")
        return cls(stored["key"], stored["kind"], facts, *about)

    @property
    def is_urgent(self) -> bool:
        return self.kind not in WARNINGS

    @property
    def message(self) -> str:
        """All of it on one line, in English."""
        words = self.worded("en")
        sentences = " ".join(filter(None, [f"{words.title}.", words.excerpt, words.advice]))
        return f"{sentences} ({words.detail})" if words.detail else sentences

    def worded(self, language: str) -> Wording:
        return describe(self.kind, self.facts, language)

    def to_fields(self) -> Fields:
        return {**asdict(self), "message": self.message}
