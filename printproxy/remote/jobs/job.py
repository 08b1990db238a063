"""A remote job and what became of it, in terms that no protocol or spooler owns."""

from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, Self

from printproxy.system.errors import PrintProxyError

Sides = Literal["one-sided", "two-sided-long-edge", "two-sided-short-edge"]
Color = Literal["color", "monochrome"]
Quality = Literal["draft", "normal", "high"]
Orientation = Literal["portrait", "landscape"]


class Format(StrEnum):
    PDF = "PDF"
    ZPL = "ZPL"


@dataclass(frozen=True)
class PrintOptions:
    """None leaves a choice to the printer's own default."""

    copies: int = 1
    sides: Sides | None = None
    color: Color | None = None
    media: str | None = None
    paper_mm: tuple[float, float] | None = None  # width and height, in place of `media`
    quality: Quality | None = None
    orientation: Orientation | None = None
    scaling: Literal["none", "fit"] | None = None


@dataclass(frozen=True)
class RemoteJob:
    remote_id: str  # names the job in the archive; see Journal.remote_id
    title: str
    format: Format
    document: Path  # in the job's own folder; see Journal.document_path
    options: PrintOptions = PrintOptions()


class Result(StrEnum):
    ACCEPTED = "ACCEPTED"  # the spooler or the printer took all of it, which is no proof of paper
    FAILED = "FAILED"  # provably, nothing can print
    UNKNOWN = "UNKNOWN"  # it may have printed, so it is never sent again


@dataclass(frozen=True)
class Outcome:
    result: Result
    message: str
    spooler_job_id: str | None = None
    transient: bool = False  # a FAILED job might succeed later or elsewhere

    @classmethod
    def from_fields(cls, stored: dict[str, Any]) -> Self:
        outcome = cls(**stored)
        return replace(outcome, result=Result(outcome.result))


NEVER_SUBMITTED = Outcome(Result.FAILED, "a restart came before the job was submitted")
INTERRUPTED = Outcome(Result.UNKNOWN, "a restart came while the job was being submitted")


class JobRefusedError(PrintProxyError):
    """The job cannot be printed as asked. Nothing was sent anywhere."""


class Cancellation(StrEnum):
    CANCEL_REQUESTED = "CANCEL_REQUESTED"  # paper may still come out
    ALREADY_ABSENT = "ALREADY_ABSENT"
    OWNERSHIP_MISMATCH = "OWNERSHIP_MISMATCH"  # the spooler's id now names another document
    UNSUPPORTED = "UNSUPPORTED"
    FAILED = "FAILED"
