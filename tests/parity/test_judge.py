from dataclasses import replace
from signal import SIGKILL, SIGTERM

import pytest

from printproxy.archive.ledger.job import DUPLEX
from tests.parity.judge import paper_faults, proxy_faults
from tests.parity.observations import ArchivedJob, Attempt, Incident, Run
from tests.parity.schedule import PRINTERS, Habit, Mishap, Restart, Schedule, Till, make_schedule
from tests.parity.tickets import Ticket

ORDER, BILL = Ticket("A1", at=5, rows=12), Ticket("B1", at=0, rows=12)
TILLS = (Till("A", Habit.ASKS, (ORDER,)), Till("B", Habit.HOLDS, (BILL,), code_page=18))
SCHEDULE = Schedule(0, DUPLEX, "plain", TILLS)
A, B = b"\x1b@" + ORDER.body, b"\x1bt\x12" + BILL.body
SENT = Attempt(dialed=5, first_write=5, ended=5.1)
FAILED = replace(SENT, error="TimeoutError")
WORSE = "A1 was whole on the cable, but was lost"
SILENT = "A1 is not whole on paper, with no error at its till and no alert"


def judge(paper, *incidents, cable=B + A, tries=(SENT,), jobs=(), **schedule):
    """The bill goes well unless `paper` says otherwise. `tries` and `jobs` are the order's."""
    attempts = {"A1": list(tries), "B1": [Attempt(0, 0, 0.1)]}
    run = Run(paper, [paper], attempts, list(incidents))
    schedule, archive = replace(SCHEDULE, **schedule), [ArchivedJob(paper), *jobs]
    return paper_faults(schedule, Run(cable), run) + proxy_faults(schedule, run, archive)


def incident(kind, began, ended, **more):
    return Incident(kind, began, ended, paper_before=B, **more)


def test_the_same_tickets_in_another_order_pass():
    assert judge(A + B) == []


def test_a_lost_ticket_fails_even_if_its_till_was_told():
    assert judge(B) == [WORSE, SILENT]
    assert judge(B, tries=[FAILED]) == [WORSE]


@pytest.mark.parametrize("again", [A, A[:100]], ids=["whole", "in part"])
def test_a_doubled_ticket_fails(again):
    assert judge(B + again + A) == ["A1 was printed 2 times"]


def test_a_retry_may_double_a_ticket_unless_the_first_try_could_not_have_connected():
    tries = [FAILED, Attempt(6, 6, 12)]
    assert judge(B + A + A, tries=tries) == []
    away = incident(Mishap.PRINTER_LINK, 4, 10)
    assert judge(B + A + A, away, tries=tries) == ["A1 was printed 2 times"]


def test_a_mixed_ticket_fails():
    faults = judge(A[:200] + B + A[200:])
    assert faults == ["A1 was whole on the cable, but was cut short or mixed", SILENT]


def test_a_ticket_in_another_tills_code_page_fails():
    assert judge(B[:3] + A + B[3:]) == ["B1 has code page 0, not 18"]
    assert judge(B + A[2:]) == ["A1 has code page 18, not 0"]


def test_what_the_cable_loses_needs_an_error_or_an_alert_of_its_own():
    paper_out = incident(Mishap.PAPER_OUT, 1, 2)
    assert judge(B, cable=B, tries=[FAILED]) == []
    assert judge(B, cable=B, tries=[FAILED, SENT]) == [SILENT]
    assert judge(B, paper_out, cable=B, jobs=[ArchivedJob(A[:100], alert="look")]) == []
    assert judge(B, paper_out, cable=B, jobs=[ArchivedJob(B, alert="look")]) == [SILENT]


def test_an_alert_without_a_mishap_fails():
    assert judge(B + A, jobs=[ArchivedJob(A, alert="look")]) == ["nothing went wrong, yet: look"]


def test_bytes_that_bypassed_the_archive_fail():
    run = Run(B + A, [B + A], {"A1": [SENT], "B1": [SENT]})
    halves = [ArchivedJob(A[:99], "a"), ArchivedJob(B, "b"), ArchivedJob(A[99:], "a")]
    assert proxy_faults(SCHEDULE, run, halves) == []
    [fault] = proxy_faults(SCHEDULE, run, halves[:2])
    assert "not in the archive" in fault


def test_a_power_cut_excuses_only_a_connection_that_it_killed():
    alerted = [ArchivedJob(A, alert="look")]
    assert judge(B, incident(Mishap.POWER_CUT, 5.05, 8), jobs=alerted) == []
    assert judge(B, incident(Mishap.POWER_CUT, 4, 8), jobs=alerted) == [WORSE]


def test_a_ticket_lost_with_the_printers_memory_needs_an_alert_if_the_printer_could_tell():
    empty, cut = incident(Mishap.PAPER_OUT, 1, 10), incident(Mishap.POWER_CUT, 9, 12)
    jobs = [ArchivedJob(A, acknowledged=True)]
    assert judge(B, empty, cut, jobs=jobs) == [SILENT]
    assert judge(B, empty, cut, jobs=jobs, printer="mute") == []
    assert judge(B, cut, jobs=jobs) == []
    assert judge(B, cut, jobs=[ArchivedJob(A)]) == [SILENT]


@pytest.mark.parametrize(
    ("signal", "at", "faults"),
    [
        (SIGKILL, 5.2, []),
        (SIGTERM, 5.2, [SILENT]),
        (SIGKILL, 9, [SILENT]),
        (SIGKILL, 1, [WORSE, SILENT]),
    ],
)
def test_a_restart_excuses_silence_only_in_the_last_instant_before_a_kill(signal, at, faults):
    restart = incident(Mishap.RESTART, at, at + 2, gone=at + 0.1)
    assert judge(B, restart, restart=Restart(signal, at)) == faults


def test_a_link_drop_excuses_a_ticket_only_on_a_printer_that_hangs_up():
    drop, alerted = incident(Mishap.TILL_LINK, 5.05, 10, till="A"), [ArchivedJob(A, alert="look")]
    assert judge(B, drop, jobs=alerted, printer="idle-reset") == []
    assert judge(B, replace(drop, till="B"), jobs=alerted, printer="idle-reset") == [WORSE]
    assert judge(B, drop, jobs=alerted) == [WORSE]


def test_a_missed_reset_excuses_silence_only_after_an_alert_and_while_the_link_is_down():
    first = Ticket("A0", at=2, rows=12)
    schedule = replace(SCHEDULE, tills=(Till("A", Habit.HOLDS, (first, ORDER)),))
    attempts = {"A0": [Attempt(0, 2, 2)], "A1": [replace(SENT, dialed=0)]}
    cut, drop = incident(Mishap.POWER_CUT, 1, 6), incident(Mishap.TILL_LINK, 4, 9, till="A")
    alerted = ArchivedJob(first.body, alert="look")

    def faults(incidents, *jobs):
        return proxy_faults(schedule, Run(attempts=attempts, incidents=incidents), jobs)

    assert faults([cut, drop], alerted) == []
    assert faults([cut], alerted) == faults([drop], alerted) == [SILENT]
    assert faults([cut, replace(drop, began=8.5)], alerted) == [SILENT]
    assert faults([cut, replace(drop, began=1, ended=1.5)], alerted) == [SILENT]
    assert faults([cut, drop], alerted, ArchivedJob(A)) == [SILENT]
    assert SILENT in faults([cut, drop], ArchivedJob(first.body))


def test_seeds_repeat_and_reach_every_printer_and_habit():
    schedules = [make_schedule(seed) for seed in range(100)]
    assert schedules == [make_schedule(seed) for seed in range(100)]
    assert {each.printer for each in schedules} == set(PRINTERS)
    assert {till.habit for each in schedules for till in each.tills} == set(Habit)
