"""Translation between IPP attributes and our printers and options."""

import re
from urllib.parse import urlsplit

from ippx import Attribute, Resolution, Tag

from printproxy.remote.destinations.cups.server import Attributes, first
from printproxy.remote.destinations.destination import Media, OfferState, PrinterOffer
from printproxy.remote.jobs.job import Format, PrintOptions

PRINTER_ATTRIBUTES = [
    "color-supported",
    "device-uri",
    "document-format-supported",
    "media-default",
    "pages-per-minute",
    "pages-per-minute-color",
    "printer-info",
    "printer-is-accepting-jobs",
    "printer-location",
    "printer-make-and-model",
    "printer-resolution-default",
    "printer-state",
    "printer-state-reasons",
    "queued-job-count",
]
_STATES = {3: OfferState.IDLE, 4: OfferState.PROCESSING, 5: OfferState.STOPPED}
_QUALITIES = {"draft": 3, "normal": 4, "high": 5}
_ORIENTATIONS = {"portrait": 3, "landscape": 4}
_DOTS_PER_INCH = 3
_MAX_NAME_BYTES = 255
# A PWG 5101.1 name ends with its size: iso_a4_210x297mm, na_letter_8.5x11in.
_MEDIA_SIZE = re.compile(r"_(\d+(?:\.\d+)?)x(\d+(?:\.\d+)?)(mm|in)(?:_|$)")
_MICRONS = {"mm": 1000, "in": 25400}


def printer(printer_id: str, queue: str, found: Attributes, takes_zpl: bool) -> PrinterOffer:
    driver = first(found, "printer-make-and-model", "")
    formats = {Format.ZPL} if takes_zpl else set()
    # A queue with no driver claims every format and converts none.
    raw_labels = takes_zpl and driver.endswith("Raw Printer")
    if "application/pdf" in found.get("document-format-supported", []) and not raw_labels:
        formats.add(Format.PDF)
    return PrinterOffer(
        id=printer_id,
        name=queue,
        formats=frozenset(formats),
        state=_STATES.get(first(found, "printer-state"), OfferState.STOPPED),
        accepting_jobs=first(found, "printer-is-accepting-jobs", False),
        reasons=tuple(r for r in found.get("printer-state-reasons", []) if r and r != "none"),
        active_jobs=first(found, "queued-job-count", 0),
        uri=_without_credentials(first(found, "device-uri", "")),
        driver=driver,
        description=first(found, "printer-info", ""),
        location=first(found, "printer-location", ""),
        color=first(found, "color-supported", False),
        pages_per_minute=first(found, "pages-per-minute", 0),
        color_pages_per_minute=first(found, "pages-per-minute-color", 0),
        media=_media(first(found, "media-default", ""), first(found, "printer-resolution-default")),
    )


def job_attributes(options: PrintOptions) -> list[Attribute]:
    media = options.media
    if options.paper_mm:
        media = "Custom.{:g}x{:g}mm".format(*options.paper_mm)
    wanted = [
        ("copies", Tag.INTEGER, options.copies),
        ("sides", Tag.KEYWORD, options.sides),
        ("print-color-mode", Tag.KEYWORD, options.color),
        ("media", Tag.KEYWORD, media),
        ("print-quality", Tag.ENUM, _QUALITIES.get(options.quality or "")),
        ("orientation-requested", Tag.ENUM, _ORIENTATIONS.get(options.orientation or "")),
        ("print-scaling", Tag.KEYWORD, options.scaling),
    ]
    return [Attribute(name, tag, [value]) for name, tag, value in wanted if value is not None]


def job_name(title: str) -> str:
    """The title as IPP allows a name: no control characters, and 255 bytes at most."""
    printable = "".join(each if each.isprintable() else " " for each in title[:1024]).strip()
    return printable.encode()[:_MAX_NAME_BYTES].decode(errors="ignore") or "Untitled"


def _without_credentials(uri: str) -> str:
    """CUPS drops user and password itself, but a backend's options can hold secrets too."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return ""
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()


def _media(name: str, resolution: Resolution | None) -> Media | None:
    size = _MEDIA_SIZE.search(name)
    if not size or not resolution:
        return None
    width, height = (round(float(side) * _MICRONS[size[3]]) for side in (size[1], size[2]))
    per_inch = 1 if resolution.units == _DOTS_PER_INCH else 2.54
    dpi_x, dpi_y = round(resolution.x * per_inch), round(resolution.y * per_inch)
    return Media(name, width, height, dpi_x, dpi_y)
