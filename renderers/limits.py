"""Every bound on the renderer's time and memory.

docs/developer/rendering.md lists them.
"""

from dataclasses import dataclass

MIB = 1 << 20


@dataclass(frozen=True)
class Limits:
    # Past one of these, rendering stops with a mark.
    job_bytes: int = 64 * MIB
    commands: int = 500_000
    nodes: int = 100_000  # lines, runs of text, strips and pages
    characters: int = 1_000_000
    pixels: int = 64_000_000
    inflated_bytes: int = 16 * MIB  # of compressed pictures
    symbols: int = 500
    pages: int = 2_000
    paper_dots: int = 1_000_000

    # Past one of these, only the part concerned is left out.
    warnings: int = 50
    dump_lines: int = 100_000
    png_pixels: int = 128_000_000
    picture_width: int = 2_048
    scanned_pictures: int = 200
    scanned_pixels: int = 12_000_000
    ocr_pixels: int = 12_000_000
    ocr_seconds: float = 45  # of the processor's, so that a busy box reads as much as an idle one
    ocr_elapsed_seconds: float = 480
    summary_items: int = 500
    stored_bytes: int = MIB  # logos, glyphs and symbol data in the printer's memory
    stored_items: int = 600
    carried_bytes: int = MIB  # of an unfinished receipt, and of an unfinished line or command
    carried_commands: int = 2_000  # of an unfinished line


LIMITS = Limits()


class LimitReached(Exception):
    """Its message names the limit."""


class Budget:
    """What one job has left of each limit."""

    def __init__(self) -> None:
        self.left: dict[str, int] = dict(vars(LIMITS))

    def spend(self, limit: str, amount: int = 1) -> None:
        self.left[limit] -= amount
        if self.left[limit] < 0:
            raise reached(limit)


def reached(limit: str) -> LimitReached:
    return LimitReached(f"more than {getattr(LIMITS, limit):,} {limit.replace('_', ' ')}")
