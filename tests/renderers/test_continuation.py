"""One connection, many jobs."""

import pytest

from renderers.job import advance, after_restart, render
from renderers.limits import LIMITS
from renderers.options import RenderOptions
from tests.renderers.receipts import (
    CUT,
    ESC,
    FS,
    GS,
    INIT,
    POLL,
    by_column,
    logo,
    raster,
    rendered,
    symbol,
    words,
)

OPTIONS = RenderOptions()


def session(*jobs, carry=b""):
    renderings = []
    for index, job in enumerate(jobs):
        rendering = render(job, OPTIONS, carry, new_connection=index == 0)
        assert advance(job, OPTIONS, carry, new_connection=index == 0) == rendering.carry
        renderings.append(rendering)
        carry = rendering.carry
    return renderings


def texts(*jobs, carry=b""):
    return [rendering.text() for rendering in session(*jobs, carry=carry)]


RECEIPT = b"".join(
    [
        INIT + ESC + b"t\x10" + ESC + b"a\x01Shop\n" + ESC + b"a\x00" + raster(logo(16, 6)),
        b"Soup\t4 \x80\n" + FS + b"&" + "米饭".encode("gbk") + FS + b".\n",
        ESC + b"=\x02Hello" + ESC + b"=\x01" + symbol(49, b"qr"),
        ESC + b"LPaged\x0c" + ESC + b"p\x00AA" + b"End\n",
    ]
)


def test_a_receipt_split_at_any_byte_renders_whole_in_the_job_that_finishes_it():
    whole = rendered(RECEIPT + CUT)
    for at in range(1, len(RECEIPT)):
        first, second = session(RECEIPT[:at], RECEIPT[at:] + CUT)
        assert (second.text(), second.warnings) == (whole.text(), []), at
        assert first.summary()["drawer_pulses"] + second.summary()["drawer_pulses"] == 1
    assert session(RECEIPT[:40], RECEIPT[40:] + CUT)[1].pdf() == whole.pdf()


def test_a_receipt_sent_a_byte_at_a_time():
    jobs = [bytes([byte]) for byte in RECEIPT + CUT]
    assert texts(*jobs)[-1] == rendered(RECEIPT + CUT).text()


def test_modes_outlast_the_connection_but_not_a_reset_or_a_restart():
    first, second = session(ESC + b"t\x10\x80\n" + CUT, b"\x80\n" + CUT)
    assert first.text() == second.text() == "€\n"
    assert texts(b"\x80\n", carry=second.carry) == ["€\n"]
    assert texts(INIT + b"\x80\n", carry=second.carry) == ["Ç\n"]
    assert texts(b"\x80\n", carry=after_restart(second.carry)) == ["Ç\n"]


def test_logos_outlast_the_connection():
    define = FS + b"q\x01" + words(12, 9) + by_column(logo())
    carry = session(define + b"Unfinished")[0].carry
    assert texts(INIT + FS + b"p\x01\x00" + CUT, carry=carry) == ["[Image 96x72]\n"]


def test_a_till_with_no_cutter_is_never_repeated():
    tickets = [f"Ticket {number}\n" for number in range(30)]
    assert texts(*(ticket.encode() for ticket in tickets)) == tickets


@pytest.mark.parametrize(
    "jobs",
    [(b"Old\n", INIT + b"New\n" + CUT), (b"Old\n\n\n\n\n", b"New\n" + CUT)],
    ids=["initialised", "fed to the tear bar"],
)
def test_an_uncut_receipt_that_had_ended_is_not_joined_to_the_next(jobs):
    assert texts(*jobs) == ["Old\n", "New\n"]


def test_a_late_cut_repeats_nothing():
    assert texts(b"Soup\n", b"\n" + CUT) == ["Soup\n", ""]


@pytest.mark.parametrize("before", [b"Soup\n" + CUT, b"Soup\n", b"Sou"])
def test_polls_print_nothing_and_add_nothing(before):
    first, *polls = session(before, POLL, POLL[:2], POLL[2:], POLL)
    assert [(poll.prints, poll.text()) for poll in polls] == [(False, "")] * 4
    assert polls[0].carry == first.carry
    assert polls[-1].status == "complete"


def test_polls_inside_a_receipt_do_not_break_it():
    assert texts(b"Soup\nFi", POLL, b"sh\n", POLL, b"Tea\n" + CUT)[-1] == "Soup\nFish\nTea\n"


def test_a_warning_belongs_to_the_job_with_the_fault():
    first, second = session(b"Soup\n" + ESC + b"\x01", b"Fish\n" + ESC + b"\x02" + CUT)
    assert first.warnings == ["offset 5: unknown command 1b 01"]
    assert second.warnings == ["offset 5: unknown command 1b 02"]


def test_a_command_too_long_to_carry_still_does_not_leak():
    job = GS + b"8L" + words(0, 48) + b"A" * (48 << 16) + b"Soup\n"
    renderings = session(job[: 2 << 20], job[2 << 20 : 5 << 19], job[5 << 19 :])
    assert [rendering.text() for rendering in renderings] == ["", "", "Soup\n"]
    assert max(len(rendering.carry) for rendering in renderings) < 2000


def test_the_carry_of_an_endless_receipt_is_bounded():
    carry, sizes = b"", []
    for _ in range(30):
        carry = advance(raster(logo(576, 2000)), OPTIONS, carry, new_connection=False)
        sizes.append(len(carry))
    assert max(sizes) < LIMITS.carried_bytes + 5000


def test_an_unreadable_carry_counts_as_empty():
    carry = session(ESC + b"t\x10Old ")[0].carry
    newer = carry[:5] + b"\x02" + carry[6:]
    for damaged in (b"junk", carry[:-1], carry[:-1] + b"x", newer):
        assert render(b"\x80\n", OPTIONS, damaged, new_connection=False).text() == "Ç\n"
