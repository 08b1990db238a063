"""Receipts sent as pixels, read by the real engines."""

import dataclasses
import itertools
import random
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
import qrcode
from PIL import Image, ImageChops, ImageDraw

from renderers.document import Box, Word
from renderers.limits import LIMITS
from renderers.ocr import engines, reader, tesseract, voting
from renderers.output.marks import END_RECOGNISED, RECOGNISED, UNREAD
from tests.programs import ROOT, need
from tests.renderers.receipts import as_image_job, logo, poppler, raster, rendered, typeset

ROWS = ["Tavolo 20", ("2 x Caffè doppio", "10,00"), ("1 x Tiramisù", "6,50"), ("TOTALE", "16,50")]
LINES = ["Tavolo 20", "2 x Caffè doppio 10,00", "1 x Tiramisù 6,50", "TOTALE 16,50"]
JOB = as_image_job(typeset(ROWS), fragment_height=50)  # the slices split letters


@pytest.fixture(autouse=True)
def installed():
    need("tesseract")


def collapsed(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_the_words_reach_the_text_the_summary_and_the_pdf():
    rendering = rendered(JOB)
    assert collapsed(rendering.text()) == [RECOGNISED, *LINES, END_RECOGNISED]
    assert len({len(line) for line in rendering.text().splitlines()[2:5]}) == 1  # prices line up

    (ocr,) = rendering.summary()["ocr"]
    assert (ocr["result"], ocr["confidence"] > 80) == ("recognised", True)
    assert ocr["lines"][0]["box"] == pytest.approx([8, 13, 137, 31], abs=3)

    pdf = rendering.pdf()
    assert poppler("pdftotext", pdf, "-", "-layout").decode().split() == " ".join(LINES).split()
    assert b"stencil" in poppler("pdfimages", pdf, "-list")


def test_a_logo_a_frame_reverse_print_and_a_qr_code_do_not_disturb_it():
    paper = Image.new("L", (576, 420), 255)
    paper.paste(0, (240, 10), logo())
    paper.paste(typeset(ROWS), (0, 90))
    paper.paste(ImageChops.invert(typeset(["ASPORTO"], width=300)), (20, 240))
    paper.paste(qrcode.make("r/7", box_size=4).get_image(), (230, 295))
    ImageDraw.Draw(paper).rectangle((0, 0, 575, 419), outline=0, width=2)
    assert collapsed(rendered(as_image_job(paper, impl="bitImageColumn")).text()) == [
        RECOGNISED,
        UNREAD,
        *LINES,
        "ASPORTO",
        "[QR in an image: r/7]",
        END_RECOGNISED,
    ]


def test_shapes_yield_no_text():
    dice = random.Random(4)
    job = b""
    for _ in range(12):
        ink = Image.new("1", (320, dice.randrange(40, 120)))
        pen = ImageDraw.Draw(ink)
        for x in range(0, 300, dice.randrange(50, 110)):
            box = (x, dice.randrange(15), x + dice.randrange(20, 48), ink.height - 1)
            dice.choice([pen.ellipse, pen.rectangle])(box, dice.choice([0, 255]), 255, 4)
        job += raster(ink) + b"\n"
    assert all(line.startswith("[Image") for line in rendered(job).text().split("\n") if line)


def test_a_language_that_no_engine_has_leaves_a_placeholder():
    text = rendered(JOB, ocr_lang="xyz").text()
    assert text == "[Image 576x144, text recognition is not available]\n"


@pytest.mark.parametrize(
    ("limit", "result"), [({"ocr_pixels": 1000}, "limit"), ({"ocr_seconds": 0.06}, "timeout")]
)
def test_a_limit_leaves_a_placeholder(monkeypatch, limit, result):
    monkeypatch.setattr(reader, "LIMITS", dataclasses.replace(LIMITS, **limit))
    summary = rendered(JOB).summary()
    assert summary["ocr"] == [{"image": 0, "result": result}]
    assert summary["text"].startswith("[Image 576x144, ")


def test_waiting_for_a_busy_processor_does_not_use_up_the_limit(monkeypatch):
    a_minute_each = itertools.count(0, 60)
    monkeypatch.setattr(reader, "time", SimpleNamespace(monotonic=lambda: next(a_minute_each)))
    assert rendered(JOB).summary()["ocr"][0]["result"] == "recognised"


def reading(text):
    """Words as `8,50@80`, with their confidences."""
    pairs = (word.partition("@") for word in text.split())
    return [
        Word(word, int(sure or 99), Box(100 * n, 0, 100 * n + 90, 20))
        for n, (word, _, sure) in enumerate(pairs)
    ]


def shown(words):
    return " ".join(word.text + "[?]" * word.disputed for word in words)


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        (["ragù 3,50", "ragu 3.50"], "ragù 3,50"),
        (["8,50", "3,50", "9,50"], "8,50[?]"),
        (["3,50", "8,50@91", "3,50"], "3,50[?]"),
        (["3204", "32,04@91", "3204"], "3204[?]"),
        (["3,50", "8,50@20", "3,50"], "3,50"),
        (["3,50@93", "8,50@20", "3,50"], "3,50[?]"),
        (["3,50@60", "3,50@70", "3,50@60"], "3,50[?]"),
        (["$1.1 6", "$1.16@91", "$1.1 6"], "$1.16"),
        (["3,50", "", ""], "3,50[?]"),
        (["Tax:$1.48", "Tax:51.48@91", "Tax:$1.48"], "Tax:$1.48"),
        (["$1.48", "$51.48@91", "$1.48"], "$1.48[?]"),
        (["Tax:51.48", "Tax:$1.48@91", "Tax:51.48"], "Tax:51.48[?]"),
    ],
)
def test_a_figure_is_asserted_only_if_the_readings_bear_it_out(readings, expected):
    assert shown(voting.settle([reading(text) for text in readings])) == expected


def test_one_sure_reading_settles_words_but_no_figure():
    assert voting.is_settled([reading("Thank you")])
    assert not voting.is_settled([reading("Total 520.45")])


def test_an_amount_that_seems_to_have_lost_its_point_is_marked():
    def marked(*lines):
        return [shown(line) for line in voting.with_lost_points_marked(list(map(reading, lines)))]

    assert marked("$9.50", "$3.20", "Sum $1270", "No. 1270")[2:] == ["Sum $1270[?]", "No. 1270"]
    assert marked("¥950", "¥1270") == ["¥950", "¥1270"]


SMALL = [("2 Beef tacos", "$13.00"), ("", "Subtotal:$20.45"), ("", "Tax:$1.48"), ("", "$58.55")]


@pytest.mark.parametrize("size", [14, 19])
def test_small_amounts_after_a_currency_sign(size):
    paper = typeset(SMALL, size, width=384).convert("1", dither=Image.Dither.NONE)
    text = rendered(as_image_job(paper.resize((576, paper.height * 3 // 2)))).text()
    assert re.findall(r"\S?\d+\.\d\d", text) == ["$13.00", "$20.45", "$1.48", "$58.55"]


def test_tesseract_reads_alone_for_a_script_that_the_other_engine_lacks():
    assert {one.func for one in engines.attempts("rus+ita")} == {tesseract.recognise}
    assert collapsed(rendered(JOB, ocr_lang="rus+ita").text())[1:-1] == LINES


WORKER = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
from renderers.job import render
from renderers.options import RenderOptions
print(render(sys.stdin.buffer.read(), RenderOptions()).text(), end="")
"""


def test_without_tesseract_it_reads_in_a_workers_memory_and_keeps_no_telemetry(tmp_path):
    bare = {"PATH": "/none", "HOME": str(tmp_path), "PYTHONPATH": str(ROOT), "LANG": "C.UTF-8"}
    done = subprocess.run([sys.executable, "-c", WORKER], input=JOB, capture_output=True, env=bare)
    assert (collapsed(done.stdout.decode())[1:-1], done.stderr) == (LINES, b"")
    assert list(tmp_path.iterdir()) == []  # ONNX Runtime would keep an id and a queue of events
