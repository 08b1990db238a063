"""Receipts that were printed while the clock was wrong."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from printproxy.archive.ledger import outline
from printproxy.archive.ledger.boots import DAY_MS, Boot, judge
from printproxy.archive.ledger.timeline import Timeline
from printproxy.system import clock
from printproxy.system.clock import Reading, Source
from printproxy.system.period import Period
from tests.archive.machine import DAY, HOUR, MINUTE, NEVER_SET, Machine, faked_clock
from tests.archiving import archive_job
from tests.proof.shop import Shop, at, said
from tests.proof.test_export import check, exported, index
from tests.rig import eventually, receipt

YEAR = 365 * DAY


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path, ENABLE_RETENTION=True, RETENTION_DAYS=30)


@pytest.fixture
def box(shop, monkeypatch):
    return Machine(monkeypatch, shop.store())


def timeline(box):
    return Timeline.of(box.store.layout, box.store.keyring)


def assert_true_times(box, *jobs):
    for job in jobs:
        time = timeline(box).of_job(job)
        assert time.is_known and time.recorded == job.started_at
        assert abs(datetime.fromisoformat(time.at) - box.truth[job.job_id]) < timedelta(
            seconds=0.01
        )


def assert_unknown(box, job):
    time = timeline(box).of_job(job)
    assert not time.is_known and clock.stamp(box.truth[job.job_id]) in time.possible
    assert [one.jobs for one in timeline(box).unknown()] == [1]


def kept(shop):
    return [entry.job.job_id for entry in shop.entries() if not entry.deleted]


@pytest.mark.parametrize("source", [Source.NTP, Source.NONE], ids=["time server", "by hand"])
@pytest.mark.parametrize("error", [None, -40 * DAY, 3 * YEAR], ids=["1970", "behind", "ahead"])
def test_setting_the_clock_dates_what_that_boot_has_printed(box, shop, error, source):
    box.boot(box.true_time + error if error else NEVER_SET)
    early = box.prints("early")
    box.set_clock(source=source)
    assert_true_times(box, early, box.prints("late"))
    assert timeline(box).of_job(early).is_corrected and not timeline(box).unknown()
    assert shop.entries()[0].job.started_at == early.started_at and not shop.findings()

    box.shut_down(HOUR)
    box.boot(source=Source.RTC)
    assert_true_times(box, early)


@pytest.mark.parametrize("noticed", [True, False], ids=["daemon running", "daemon stopped"])
@pytest.mark.parametrize("wakes_in_1970", [True, False])
def test_prune_keeps_a_receipt_that_is_minutes_old(box, shop, wakes_in_1970, noticed):
    box.boot(source=Source.NTP)
    old = box.prints("old")
    last_shutdown = box.shut_down(60 * DAY)
    box.boot(NEVER_SET if wakes_in_1970 else last_shutdown)
    young = box.prints("young")
    box.set_clock(source=Source.NTP, noticed=noticed)
    assert "of 1 job " in said(shop.ctl("prune"))
    assert kept(shop) == [young.job_id] != [old.job_id]
    box.run(31 * DAY)
    said(shop.ctl("prune"))
    assert kept(shop) == []


@pytest.mark.parametrize("source", list(Source))
@pytest.mark.parametrize("days_up", [1, 20])
def test_setting_the_clock_ahead_makes_nothing_old(box, shop, source, days_up):
    box.boot(source=source)
    job = box.prints("young")
    box.run(days_up * DAY)
    box.set_clock(3 * YEAR)
    said(shop.ctl("prune"))
    assert kept(shop) == [job.job_id]


def test_a_future_dated_receipt_is_pruned_at_its_true_age(box, shop):
    box.boot(box.true_time + 3 * YEAR)
    box.prints("ahead")
    box.set_clock(source=Source.NTP)
    box.run(31 * DAY)
    said(shop.ctl("prune"))
    assert kept(shop) == []


def test_a_clock_that_a_time_server_confirmed_outweighs_one_set_by_hand(box):
    box.boot(source=Source.NTP)
    before = box.prints("before")
    box.set_clock(-5 * HOUR)
    assert_true_times(box, before, box.prints("meanwhile"))
    [step] = timeline(box).steps()
    assert (step.seconds, step.is_routine) == (-5 * 3600, False)
    assert abs(datetime.fromisoformat(step.at) - box.truth[before.job_id]) < 2 * MINUTE


def test_a_clock_cannot_be_set_back_to_before_the_last_shutdown(box):
    box.boot(source=Source.RTC)
    box.shut_down(HOUR)
    box.boot(source=Source.RTC)
    before = box.prints("before")
    box.set_clock(-5 * HOUR)
    assert_true_times(box, before, box.prints("meanwhile"))


def test_weeks_of_history_do_not_move_with_a_clock_set_by_hand(box):
    box.boot(source=Source.RTC)
    job = box.prints("weeks ago")
    box.run(21 * DAY)
    box.set_clock(HOUR)
    assert_true_times(box, job)


@pytest.mark.parametrize(("woke_by", "is_routine"), [(Source.NONE, True), (Source.RTC, False)])
def test_setting_it_ahead_by_hand_is_routine_only_with_no_hardware_clock(box, woke_by, is_routine):
    box.boot(source=woke_by)
    box.set_clock(2 * DAY)
    assert [step.is_routine for step in timeline(box).steps()] == [is_routine]


def test_drift_is_routine_and_moves_nothing(box):
    box.boot(source=Source.RTC)
    job = box.prints("while it was right")
    box.run(100 * DAY)
    box.set_clock(3 * MINUTE, Source.NTP)
    assert_true_times(box, job)
    assert [step.is_routine for step in timeline(box).steps()] == [True]


def test_a_job_that_is_sealed_after_a_step_and_a_restart_keeps_its_own_boots_time(box):
    box.boot(NEVER_SET)
    began, truth = clock.job_start(), box.true_time
    box.set_clock(source=Source.NTP)
    box.shut_down(DAY)
    box.boot(source=Source.NTP)
    job = archive_job(box.store, receipt("left in the spool"), **began)
    box.truth[job.job_id] = truth
    assert_true_times(box, job)


@pytest.mark.parametrize("wakes", ["1970", "last shutdown", "a minute later", "years ahead"])
def test_a_boot_whose_clock_was_never_set_is_of_unknown_time_and_kept(box, shop, wakes):
    box.boot(source=Source.NTP)
    last = box.shut_down(60 * DAY)
    shown = {"last shutdown": last - MINUTE / 20, "a minute later": last + MINUTE}
    box.boot((shown | {"1970": NEVER_SET, "years ahead": last + 3 * YEAR})[wakes])
    job = box.prints("undated")
    assert_unknown(box, job)
    assert timeline(box).unknown()[0].possible.until == Period.until

    box.shut_down(HOUR)
    box.boot(source=Source.NTP)
    assert_unknown(box, job)
    assert "true time unknown" in said(shop.ctl("show", job.job_id))
    said(shop.ctl("prune"))
    assert kept(shop) == [job.job_id]


def test_with_no_time_server_the_order_of_boots_shows_which_was_wrong(box):
    box.boot()
    first = box.prints("right")
    box.shut_down(HOUR)
    box.boot(box.true_time + 3 * YEAR)
    ahead = box.prints("ahead")
    box.shut_down(HOUR)
    box.boot()
    assert_true_times(box, first, box.prints("right again"))
    assert_unknown(box, ahead)


def test_one_boot_in_the_past_casts_no_doubt_on_months_before_it(box):
    box.boot()
    first = box.prints("right")
    box.run(90 * DAY)
    box.shut_down(HOUR)
    box.boot(box.true_time - 2 * YEAR)
    assert_unknown(box, box.prints("behind"))
    assert_true_times(box, first)


def test_a_released_job_of_1970_lies_between_its_neighbours(shop):
    for when in ("2026-03-14 12:00+00:00", "1970-01-01 00:05+00:00", "2026-03-16 12:00+00:00"):
        with at(when):
            archive_job(shop.store(), receipt(when))
    times = Timeline.of(shop.layout(), None)
    time = times.of_job(shop.entries()[1].job)
    assert not time.is_known and [one.jobs for one in times.unknown()] == [1]
    assert time.may_be_in(Period.parse("2026-03-15", "2026-03-15"))
    assert not time.may_be_in(Period.parse("2026-03-18", None))


@pytest.mark.parametrize("error", [None, -3 * DAY, 3 * YEAR], ids=["1970", "behind", "ahead"])
def test_an_export_of_today_has_all_of_todays_receipts_and_no_other(box, shop, error):
    box.true_time = box.true_time.astimezone().replace(hour=12) - 3 * DAY
    box.boot(source=Source.NTP)
    box.prints("three days ago")
    box.shut_down(3 * DAY)
    box.boot(box.true_time + error if error else NEVER_SET)
    today = [box.prints(n) for n in range(4)]
    box.set_clock(source=Source.NTP)
    today += [box.prints(n) for n in range(6)]
    export = exported(shop, "--since", f"{box.true_time:%Y-%m-%d}")
    rows = index(export)
    assert [row["job_id"] for row in rows] == [job.job_id for job in today]
    assert [row["utc"][:19] for row in rows] == [
        clock.stamp(box.truth[job.job_id])[:19] for job in today
    ]
    assert ["time corrected" in row["note"] for row in rows] == [True] * 4 + [False] * 6
    assert "4 jobs printed while it was wrong" in said(check(export, shop.saved("public-key")))


def test_listings_move_a_receipt_to_its_true_day_once_the_clock_is_set(box, shop):
    box.boot(NEVER_SET)
    job, day = box.prints("Tiramisu"), ("--since", f"{box.true_time - DAY:%Y-%m-%d}")
    assert [hit["at"][:4] for hit in shop.ctl_json("search", "tiramisu")] == ["1970"]
    box.set_clock(source=Source.NTP, noticed=False)
    for listing in (["jobs"], ["search", "tiramisu"], ["receipts"]):
        [row] = shop.ctl_json(*listing, *day)
        assert abs(datetime.fromisoformat(row["at"]) - box.truth[job.job_id]) < MINUTE / 60
    assert shop.ctl_json("jobs", "--until", "1971-01-01") == []


def test_rerender_chooses_jobs_by_their_true_day(box, shop):
    box.boot(NEVER_SET)
    shop.render(job := box.prints("Tiramisu"), "Tiramisu")
    box.set_clock(source=Source.NTP)
    assert "No such jobs" in said(shop.ctl("rerender", "--until", "1971-01-01"))
    assert job.job_id in said(shop.ctl("rerender", "--since", f"{box.true_time - DAY:%Y-%m-%d}"))


def test_an_export_includes_and_declares_receipts_that_may_belong_to_it(box, shop):
    box.boot(source=Source.NTP)
    box.shut_down(3 * DAY)
    box.boot(NEVER_SET)
    job, day = box.prints("undated"), f"{box.true_time.astimezone():%Y-%m-%d}"
    box.shut_down(3 * DAY)
    box.boot(source=Source.NTP)
    [row] = index(export := exported(shop, "--since", day, "--until", day))
    assert row["job_id"] == job.job_id and "true time unknown" in row["note"]
    assert "1 job of unknown time" in said(check(export, shop.saved("public-key")))


def test_a_released_job_dated_in_the_future_is_in_an_export_of_everything(shop):
    shop.sell("ahead", "2099-01-01 12:00")
    [row] = index(exported(shop, "--since", "1970-01-01"))
    assert "true time unknown" in row["note"]


def test_whoever_stores_true_times_learns_which_have_changed(box):
    box.boot(source=Source.NTP)
    box.prints("an earlier boot")
    box.shut_down(DAY)
    box.boot(NEVER_SET)
    job, stored = box.prints("early"), timeline(box).corrections()
    box.wait(HOUR)
    assert timeline(box).corrections() == stored
    box.set_clock(source=Source.NTP, noticed=False)
    assert list(timeline(box).changed_jobs(stored)) == [(job, timeline(box).of_job(job))]


def test_the_cache_gives_the_same_times_and_is_not_believed_once_edited(box, shop, monkeypatch):
    monkeypatch.setattr(outline, "SAVE_EVERY_BYTES", 1)
    box.boot(NEVER_SET)
    job = box.prints("early")
    box.set_clock(source=Source.NTP)
    box.shut_down(HOUR)
    box.boot(source=Source.NTP)
    assert_true_times(box, job, job)
    cache = shop.layout().spool / outline.CACHE
    cache.write_bytes(cache.read_bytes().replace(b'"booted_ms":1', b'"booted_ms":2'))
    assert_true_times(box, job)


@settings(suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(st.lists(st.sampled_from([None, 0, -1, -30, 900, "1970"]), min_size=1, max_size=3)))
def test_a_boot_that_met_a_time_server_is_dated_rightly_whatever_came_before_or_after(histories):
    """Each boot is the errors of its settings in days, with None for the time server's."""
    boots, truth = [], {}
    for number, errors in enumerate(histories):
        boots.append(boot := Boot(str(number), 0))
        truth[boot.id] = true = 1_800_000_000_000 + number * DAY_MS
        for minute, error in enumerate(errors, 1):
            booted = 0 if error == "1970" else true + (error or 0) * DAY_MS
            source = Source.NTP if error is None else Source.NONE
            boot.note(Reading(boot.id, minute * 60_000, booted, source))
    for judged, errors in zip(judge(boots), histories, strict=True):
        for setting in judged.boot.settings:
            shift = judged.shift_ms(setting.booted_ms, setting.first_ms)
            if None in errors:
                assert judged.believed and setting.booted_ms + shift == truth[judged.boot.id]


def test_the_daemon_records_a_step_and_goes_on_reporting_no_paper(make_proxy, printer, tmp_path):
    env, set_clock = faked_clock(tmp_path, "@1970-01-01 00:00:40")
    proxy = make_proxy(printer, rendering=False, start=False, PROBE_INTERVAL=1)
    proxy.start(env=os.environ | env).send(receipt("Before the time was set"))
    [entry] = proxy.sealed(1)
    assert entry.job.started_at.startswith("1970")
    set_clock("+0")
    eventually(lambda: proxy.records("clock"))
    shown = json.loads(proxy.ctl("show", entry.job.job_id, "--json").stdout)
    assert shown["time_known"] and shown["started_at"] == entry.job.started_at
    assert datetime.now(UTC) - datetime.fromisoformat(shown["at"]) < 2 * MINUTE

    printer.set_paper("out")
    eventually(lambda: "paper_out" in proxy.alerts())
    for steps, jump in enumerate(("-2d", "+2d"), 2):
        set_clock(jump)
        eventually(lambda steps=steps: len(proxy.records("clock")) == steps)
        assert "paper_out" in proxy.alerts()
