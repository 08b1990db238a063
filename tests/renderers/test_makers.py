"""Bixolon's, Bematech's, Daruma's and Xprinter's own commands and numbers."""

import pytest

from renderers import profiles
from renderers.escpos import framing, makers
from renderers.job import render
from renderers.options import RenderOptions
from tests.renderers.receipts import ESC, GS, INIT, family, ink_box, lines, rendered, words

BEMATECH, ESCPOS = GS + b"\xf9 \x00", GS + b"\xf951"


def facts(data, **options):
    summary = rendered(data, **options).summary()
    text = [" ".join(line.split()) for line in summary["text"].splitlines()]
    return text, summary["cuts"], summary["drawer_pulses"], summary["warnings"]


@pytest.mark.parametrize("paper_mm", [58, 80])
def test_every_profile_that_the_config_accepts_renders(paper_mm):
    for name in profiles.names():
        assert lines(INIT + b"Tea 2.50\n", profile=name, paper_width_mm=paper_mm) == ["Tea 2.50"]


def test_bixolon_needs_no_profile():
    job = b"\x08M\x00A" + b"\x08^P0\x01A" + b"Soup\n" + b"\x08VB0"
    assert facts(job) == (["Soup"], 1, 0, [])
    assert ink_box(b"\x08M\x00BHHHH\n")[2] < 40  # font A would reach 48


def test_a_stray_control_byte_takes_no_letters_and_cuts_nothing():
    assert facts(b"\x12Total \x12Vino\n") == (["Total Vino"], 0, 0, [])
    assert facts(b"\x08Vino \x08Menu\n") == (["Vino Menu"], 0, 0, [])


@pytest.mark.parametrize(("start", "profile"), [(BEMATECH + INIT, None), (b"", "MP-4200-TH")])
def test_bematech(start, profile):
    job = [
        ESC + b"t\x04" + ESC + b"EP\x84o" + ESC + b"F 2\n",
        ESC + b"W1" + ESC + b"d1TOTAL" + ESC + b"d0" + ESC + b"W0\n",
        ESC + b"\x0fsmall\x12Tea" + ESC + b"t\x08" + " é\n".encode(),
        GS + b"kQ\x02\x08\x00\x01" + words(3) + b"r/1",
        GS + b"kQ\x02\x08\x00\x01" + words(6) + b"r/2\x00\r\n",
        GS + b"k\x80\x02\x03\x02\x00" + words(3) + b"r/3",
        GS + b"\xf81" + ESC + b"w" + ESC + b"vx",
    ]
    text = ["Pão 2", "TOTAL", "smallTea é", "[QR: r/1]", "[QR: r/2]", "[PDF417: r/3]"]
    assert facts(start + b"".join(job), profile=profile) == (text, 1, 1, [])


def test_the_choice_of_commands_holds_for_later_jobs_until_it_is_changed():
    options = RenderOptions()
    carry = render(BEMATECH, options).carry
    assert render(ESC + b"ESoup\n", options, carry).text() == "Soup\n"
    assert render(ESCPOS + ESC + b"E1Soup\n", options, carry).text() == "Soup\n"


def test_a_makers_command_without_its_profile_names_the_profile():
    assert rendered(ESC + b"j\x01Shop\n").warnings[0].endswith("try PRINTER_PROFILE=DR800")


def test_daruma():
    job = [
        ESC + b"\xc6" + b"X" * 40 + ESC + b"j1" + ESC + b"w1" + ESC + b"EShop" + ESC + b"F\n",
        b"\x0e\x11TOTAL\x13\x14 \x0f5\x12V\n",
        ESC + b"b\x01\x02P\x01400638133393\x00",
        family(ESC + b"\x81", b"\x04Mr/1"),
        ESC + b"*m" + words(2) + b"\x1bm\x1bp\n\n" + ESC + b"J\x00",
        ESC + b"m" + ESC + b"p",
    ]
    text = ["Shop", "TOTAL 5V", "[EAN13: 4006381333931]", "[QR: r/1]", "[Image 2x24]"]
    assert facts(b"".join(job), profile="DR800") == (text, 1, 1, [])


@pytest.mark.parametrize(
    ("number", "codec", "text"),
    [(7, "cp1253", "Καφές"), (23, "cp1251", "Борщ"), (24, "cp737", "Καφές"), (72, "cp1250", "Żur")],
)
def test_xprinter_numbers(number, codec, text):
    job = ESC + b"t" + bytes([number]) + text.encode(codec) + b"\n"
    assert lines(job, profile="xp-t80q") == [text]


@pytest.mark.parametrize("maker", makers.COMMANDS)
def test_each_of_a_makers_commands_is_told_from_the_others(maker):
    for command in makers.COMMANDS[maker]:
        assert framing.frame(command.prefix + bytes(64), 0, maker=maker)[:2] == (
            command,
            len(command.prefix),
        )
