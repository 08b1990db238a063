"""However a picture is sent, the same dots come out, as one picture."""

import io

import pytest
from PIL import ImageChops

from tests.renderers.receipts import (
    ESC,
    FS,
    GS,
    INIT,
    as_image_job,
    by_column,
    family,
    ink_box,
    lines,
    logo,
    printed_ink,
    raster,
    rasterised,
    rendered,
    words,
)

LOGO = logo()
PAPER = ImageChops.invert(LOGO.convert("L"))
SIZE = words(*LOGO.size)
THIRDS = [LOGO.crop((0, top, 96, top + 24)) for top in (0, 24, 48)]


def bands(separator):
    return b"".join(ESC + b"*\x21" + words(96) + by_column(band) + separator for band in THIRDS)


def graphics(body):
    return family(GS + b"(L", b"0" + body)


def bmp():
    file = io.BytesIO()
    PAPER.convert("1").save(file, "BMP")
    return file.getvalue()


WAYS = {
    "raster": raster(LOGO),
    "raster strips": (ESC + b"J\x00").join(map(raster, THIRDS)),
    "bands, LF": bands(b"\n"),
    "bands, CR LF": ESC + b"3\x10" + bands(b"\r\n"),
    "bands, ESC J in dots": bands(ESC + b"J\x18"),
    "bands, ESC J in half dots": bands(ESC + b"J\x30"),
    "graphics": as_image_job(PAPER, impl="graphics", fragment_height=30),
    "column graphics": graphics(b"q0\x01\x011" + SIZE + by_column(LOGO)) + graphics(b"2"),
    "long graphics": GS + b"8L" + words(874, 0) + b"0p0\x01\x011" + SIZE + LOGO.tobytes() + b"\n",
    "variable height": GS + b"Q0\x00" + words(96, 9) + by_column(LOGO),
    "downloaded": GS + b"*\x0c\x09" + by_column(LOGO) + GS + b"/\x00",
    "NV image": FS + b"q\x01" + words(12, 9) + by_column(LOGO) + INIT + FS + b"p\x01\x00",
    "NV graphics": graphics(b"C0AB\x01" + SIZE + b"1" + LOGO.tobytes()) + graphics(b"EAB\x01\x01"),
    "RAM columns": graphics(b"T0AB\x01" + SIZE + b"1" + by_column(LOGO)) + graphics(b"UAB\x01\x01"),
    "BMP": GS + b"D0C0AB01" + bmp() + graphics(b"EAB\x01\x01"),
    "DC2": b"\x12*\x48\x0c" + LOGO.tobytes(),
    "page mode": ESC + b"L" + graphics(b"p0\x01\x011" + SIZE + LOGO.tobytes()) + b"\x0c",
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_sending_a_picture(way):
    rendering = rendered(WAYS[way])
    ink = printed_ink(rendering)
    assert ink.crop(ink.getbbox()).convert("1").tobytes() == LOGO.tobytes()
    assert (rendering.text(), rendering.warnings) == ("[Image 96x72]\n", [])


def test_the_pdf_has_the_same_dots():
    ink = ImageChops.invert(rasterised(rendered(raster(LOGO)).pdf(), dpi=812))
    found = ink.crop(ink.getbbox()).resize(LOGO.size).point(lambda grey: 255 * (grey > 127))
    assert ImageChops.difference(found, LOGO.convert("L")).histogram()[255] < 70


@pytest.mark.parametrize(
    ("data", "box"),
    [
        (raster(LOGO, mode=1), (0, 0, 192, 72)),
        (raster(LOGO, mode=50), (0, 0, 96, 144)),
        (ESC + b"a\x01" + raster(LOGO), (240, 0, 336, 72)),
        (ESC + b"*\x00" + words(5) + b"\xff" * 5 + b"\n", (0, 0, 10, 24)),
        (ESC + b"*\x01" + words(5) + b"\xff" * 5 + b"\n", (0, 0, 5, 24)),
        (ESC + b"*\x20" + words(5) + b"\xff" * 15 + b"\n", (0, 0, 10, 24)),
        (raster(logo(800, 72)), (0, 0, 576, 72)),
    ],
)
def test_scale_and_position(data, box):
    assert ink_box(data) == box


def test_a_drivers_trimmed_strips_and_skipped_rows_are_one_picture():
    job = raster(THIRDS[0]) + ESC + b"J\x0a" + raster(THIRDS[1].crop((0, 0, 48, 24)))
    assert lines(job) == ["[Image 96x58]"]


@pytest.mark.parametrize("second", [raster(LOGO), b"\n" + raster(THIRDS[0]), raster(logo(200, 90))])
def test_separate_pictures_stay_separate(second):
    blank_edged = LOGO.crop((0, -4, 96, 76))
    first = raster(blank_edged)
    job = first + (first if second == raster(LOGO) else second)
    assert rendered(job).summary()["images"] == 2


def test_a_logo_never_seen_is_a_labelled_placeholder():
    assert lines(FS + b"p\x02\x00") == ["[Logo stored in the printer: number 2]"]
    deleted = WAYS["NV graphics"].replace(graphics(b"EAB\x01\x01"), graphics(b"BAB"))
    assert lines(deleted + graphics(b"EAB\x01\x01")) == ["[Logo stored in the printer: key 65 66]"]


def test_the_rows_that_arrived_of_a_cut_off_picture_are_shown():
    rendering = rendered(raster(LOGO)[: 8 + 12 * 40 + 5])
    assert (rendering.text(), rendering.status) == ("[Image 96x40]\n", "incomplete")
