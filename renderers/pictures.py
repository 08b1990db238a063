"""Joins the strips that drivers send into whole pictures, and reads what is in them."""

from PIL import Image, ImageChops

from renderers import symbols
from renderers.bitmap import Bitmap
from renderers.document import Block, Document, Panel, Picture, Strip
from renderers.limits import LIMITS

_THIN = 64  # rows; a strip this thin is a slice of something, not a picture by itself
_SMALLEST_SYMBOL = 20


def compose(document: Document) -> None:
    """Replace the document's strips with pictures."""
    for page in document.pages:
        page.blocks = _composed(page.blocks, document.geometry.print_width)


def _composed(blocks: list[Block], paper_width: int) -> list[Block]:
    grouped: list[Block | list[Strip]] = []
    strips: list[Strip] = []
    for block in blocks:
        if isinstance(block, Panel):
            room = block.height if block.quarter_turns % 2 else block.width
            block.blocks = _composed(block.blocks, room)
        if not isinstance(block, Strip):
            grouped.append(block)
        elif strips and _continues(strips[-1], block):
            strips.append(block)
        else:
            strips = [block]
            grouped.append(strips)
    return [_joined(item, paper_width) if isinstance(item, list) else item for item in grouped]


def _continues(upper: Strip, lower: Strip) -> bool:
    if (upper.command, upper.passage) != (lower.command, lower.passage):
        return False
    gap = lower.y - upper.y - upper.height
    is_thin = min(upper.height, lower.height) <= _THIN
    if gap < 0:  # side by side, or a second colour
        return is_thin or upper.x == lower.x
    if gap > 0 and not is_thin:
        return False
    if (upper.x, upper.width) == (lower.x, lower.width):
        # Encoders slice a picture evenly, so only its last slice is shorter.
        is_slice = lower.height <= upper.height and lower.bitmap != upper.bitmap
        return is_thin or is_slice or _ink_crosses(upper, lower)
    if is_thin:
        return upper.spacing_resets == lower.spacing_resets
    return _ink_crosses(upper, lower)


def _ink_crosses(upper: Strip, lower: Strip) -> bool:
    last = upper.bitmap.ink().crop((0, upper.height - 1, upper.width, upper.height))
    shift = upper.x - lower.x
    first = lower.bitmap.ink().crop((shift, 0, shift + upper.width, 1))
    return ImageChops.logical_and(last, first).getbbox() is not None


def _joined(strips: list[Strip], paper_width: int) -> Picture:
    left, top = min(strip.x for strip in strips), min(strip.y for strip in strips)
    right = min(max(strip.x + strip.width for strip in strips), left + LIMITS.picture_width)
    bottom = max(strip.y + strip.height for strip in strips)
    ink = Image.new("1", (right - left, bottom - top))
    for strip in strips:
        ink.paste(255, (strip.x - left, strip.y - top), strip.bitmap.ink())
    if right > paper_width:  # drivers pad rows beyond the head
        inked_width = (ink.getbbox() or (0, 0, 1, 1))[2]
        ink = ink.crop((0, 0, max(inked_width, paper_width - left), ink.height))
    return Picture(left, top, Bitmap.of(ink))


def scan(pictures: list[Picture]) -> None:
    """Find the barcodes in pictures, as far as the limits go."""
    pixels = 0
    seen: dict[Bitmap, Picture] = {}
    for picture in pictures:
        if twin := seen.get(picture.bitmap):
            picture.codes = twin.codes
        elif min(picture.width, picture.height) >= _SMALLEST_SYMBOL:
            area = picture.width * picture.height
            if pixels + area <= LIMITS.scanned_pixels and len(seen) < LIMITS.scanned_pictures:
                pixels += area
                picture.codes = symbols.scan(picture.bitmap.ink())
                seen[picture.bitmap] = picture
