"""Translation between the stream's messages and our printers, options and outcomes."""

import hashlib
from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import urlsplit

from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.destinations.destination import PrinterOffer
from printproxy.remote.jobs.job import (
    Color,
    Format,
    JobRefusedError,
    Orientation,
    Outcome,
    PrintOptions,
    Quality,
    Result,
    Sides,
)

T = TypeVar("T")

SERVICE = "control.v1.Control"
METHOD = "ControlStream"
UNKNOWN_PREFIX = "OUTCOME_UNKNOWN:"
MAX_DOCUMENT_BYTES = 64 << 20
MAX_REQUEST_ID_LENGTH = 256

_SIDES: dict[str, Sides] = {
    "one_sided": "one-sided",
    "long_edge": "two-sided-long-edge",
    "short_edge": "two-sided-short-edge",
}
_COLORS: dict[str, Color | None] = {"auto": None, "color": "color", "monochrome": "monochrome"}
_QUALITIES: dict[str, Quality] = {"draft": "draft", "normal": "normal", "high": "high"}
_ORIENTATIONS: dict[str, Orientation] = {"portrait": "portrait", "landscape": "landscape"}


def options(params: pb.PrintParams, max_copies: int) -> PrintOptions:
    if params.copies > max_copies:
        raise JobRefusedError(f"copies is {params.copies}, and this site allows {max_copies}")
    return PrintOptions(
        copies=params.copies or 1,
        sides=_choice("duplex", params.duplex, _SIDES),
        color=_choice("color", params.color, _COLORS),
        media=params.media or None,
        quality=_choice("quality", params.quality, _QUALITIES),
        orientation=_choice("orientation", params.orientation, _ORIENTATIONS),
    )


def _choice(field: str, value: str, choices: Mapping[str, T | None]) -> T | None:
    word = value.strip().lower()
    if word and word not in choices:
        raise JobRefusedError(f"{field} is {value[:40]!r}; use one of {', '.join(choices)}")
    return choices.get(word)


def fingerprint(instruction: pb.PrintInstruction) -> str:
    digest = hashlib.sha256(instruction.pdf_data).digest()
    params = instruction.params.SerializeToString(deterministic=True)
    return hashlib.sha256(digest + params).hexdigest()


def wire_id(printer_id: str) -> str:
    """Controllers know a CUPS queue by its bare name."""
    return printer_id.removeprefix("cups:")


def printer_info(printer: PrinterOffer) -> pb.PrinterInfo:
    return pb.PrinterInfo(
        id=wire_id(printer.id),
        name=printer.name,
        host=urlsplit(printer.uri).hostname or "",
        uri=printer.uri,
        state=printer.state,
        accepting_jobs=printer.accepting_jobs and Format.PDF in printer.formats,
        color_supported=printer.color,
        active_jobs=printer.active_jobs,
        ppm=printer.pages_per_minute,
        ppm_color=printer.color_pages_per_minute,
        reasons=printer.reasons,
    )


def result(
    request_id: str, outcome: Outcome, printer_id: str = "", tries: int = 1
) -> pb.PrintResult:
    doubt = f"{UNKNOWN_PREFIX} " if outcome.result is Result.UNKNOWN else ""
    return pb.PrintResult(
        request_id=request_id,
        ok=outcome.result is Result.ACCEPTED,
        printer=wire_id(printer_id),
        message=doubt + outcome.message,
        retries_used=max(0, tries - 1),
    )
