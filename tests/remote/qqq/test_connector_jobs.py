import asyncio
import json
import time

from starlette.responses import JSONResponse, Response

from printproxy.remote.destinations.destination import Media
from printproxy.remote.jobs.job import Outcome, PrintOptions, Result
from printproxy.remote.jobs.journal import Journal
from printproxy.remote.qqq.connector import downloads
from printproxy.remote.qqq.connector.pacing import Allowance, Bandwidth, Changes
from tests.remote.qqq.peers import LABEL
from tests.rig import eventually


def reported(host):
    frames = [frame["payload"]["event"] for frame in host.tap.frames("JOB_EVENT")]
    return frames or [json.loads(call.body) for call in host.tap.calls("events") if call.body]


def test_jobs_print_in_order_and_each_step_is_reported(host, admin, station):
    paper = {"copies": 3, "scale": "FIT", "paperWidthMm": 80, "paperHeightMm": 50.5}
    station.submit()
    job = station.submit(b"%PDF-", options=paper)
    station.start()
    done = admin.outcome(job)
    assert (done["status"], done["spoolerJobId"]) == ("SPOOLED", "17")
    assert station.zebra.printed == [LABEL, b"%PDF-"]
    assert station.zebra.options == PrintOptions(copies=3, scaling="fit", paper_mm=(80, 50.5))
    assert station.zebra.timeout == 120
    assert [event["status"] for event in reported(host)] == [
        "RECEIVED",
        "SUBMITTING",
        "SPOOLED",
    ] * 2
    assert not list(station.file.folder.glob("staging/*/*"))
    station.zebra.outcome = Outcome(Result.UNKNOWN, "no answer " * 500)
    assert station.prints()["status"] == "OUTCOME_UNKNOWN"


def test_only_the_right_document_prints(host, make_station):
    station = make_station().start()
    broken = Response(LABEL[:5], headers={"Content-Length": str(len(LABEL))})
    for responses, reason in [
        ([Response(LABEL[::-1])], "SHA-256"),
        ([Response(LABEL + b" ")], "longer"),
        ([Response(LABEL[:-1])], "shorter"),
        ([broken] * 3, "broke off"),
        ([Response("<html>", 410)], "410"),
        ([Response(None, 302, {"Location": host.url + "/elsewhere"})], "redirect"),
    ]:
        host.tap.answer_next("content", *responses)
        done = station.prints()
        assert done["status"] == "FAILED" and reason in done["message"]
    assert not station.zebra.printed and not host.tap.calls("elsewhere")
    host.tap.answer_next("content", Response(None, 503), broken)
    assert station.prints()["status"] == "SPOOLED" and station.zebra.printed == [LABEL]


def test_a_job_that_cannot_print_fails_and_blocks_no_other(host, admin, make_station, monkeypatch):
    station = make_station()
    changes = {
        "not valid": {"format": "PNG"},
        "does not expose": {"printerId": "hidden"},
        "copies": {"options": {"copies": 101}},
        "bytes": {"contentLength": (20 << 20) + 1},
    }
    jobs = [station.submit() for _ in changes]
    host.sql("UPDATE jobs SET status = 'CLAIMED' WHERE device_id = ?", station.id)
    claims = [{"job": job | change} for job, change in zip(jobs, changes.values(), strict=True)]
    host.tap.answer_next("claim", *map(JSONResponse, claims))
    assert station.start().prints()["status"] == "SPOOLED"
    for job, reason in zip(jobs, changes, strict=True):
        assert reason in admin.job(job)["message"]
    assert len(host.tap.calls("content")) == 1
    monkeypatch.setattr(downloads, "SPARE_BYTES", 1 << 60)
    assert "no room" in station.prints()["message"]


def test_a_job_that_the_host_forgot_is_reported_again_and_not_printed(host, admin, station):
    job = station.start().prints()
    station.stop()
    host.sql("UPDATE jobs SET status = 'QUEUED' WHERE id = ?", job["jobId"])
    station.start()
    assert admin.outcome(job)["status"] == "SPOOLED"
    assert station.zebra.printed == [LABEL]


def test_a_job_that_the_host_has_ended_is_not_printed(host, station):
    job = station.submit()

    def end_it(call):
        if call.name == "content":
            host.tap.instead = lambda call: None
            host.sql("UPDATE jobs SET status = 'FAILED' WHERE id = ?", job["jobId"])

    host.tap.instead = end_it
    assert station.start().prints(b"^XA^XZ")["status"] == "SPOOLED"
    assert station.zebra.printed == [b"^XA^XZ"]
    assert job["jobId"] in station.status.notes[0]


def test_an_event_is_repeated_unchanged_until_it_is_acknowledged(host, admin, make_station):
    station = make_station()
    admin.settings(ackTimeoutMillis=1000)
    troubles = [None, ("NOT_FOUND", True), ("PERMISSION_DENIED", False)]

    def meddle(frame):
        sent = host.tap.heard[-1]
        if frame["type"] != "ACK" or "SUBMITTING" not in str(sent) or not troubles:
            return [frame]
        assert not station.zebra.printed
        if not (trouble := troubles.pop()):
            return []
        error = {"code": trouble[0], "message": "no", "retryable": trouble[1]}
        return [{"type": "ERROR", "messageId": sent["messageId"], "payload": error}]

    station.start().ready()
    host.tap.outbound = meddle
    assert station.prints()["status"] == "SPOOLED"
    frames = host.tap.frames("JOB_EVENT")[1:-1]
    assert frames == [frames[0]] * 4 and len(host.tap.frames("HELLO")) == 2
    assert station.zebra.printed == [LABEL]


def test_a_media_selection_is_checked_again_before_printing(admin, make_station):
    station = make_station().start().ready()
    [profile] = admin.printers(station.id)["zebra"]["mediaProfiles"]
    options = {"mediaProfile": {"id": profile["id"], "revision": profile["revision"]}}
    assert station.prints(options=options)["status"] == "SPOOLED"
    station.stop()
    job = station.submit(options=options)
    station.zebra.change(media=Media("4 x 6", 101600, 152400, 300, 300))
    station.start().ready()
    assert "media" in admin.outcome(job)["message"] and len(station.zebra.printed) == 1
    [changed] = admin.printers(station.id)["zebra"]["mediaProfiles"]
    assert changed["id"] == profile["id"] and changed["revision"] != profile["revision"]


def test_concurrency_follows_the_settings_with_one_job_a_printer(admin, make_station):
    station = make_station()
    station.zebra.free.clear()
    jobs = [station.submit(), station.submit(b"^XA2^XZ"), station.submit(printerId="laser")]
    station.start().ready()
    eventually(lambda: station.zebra.printed)
    assert [admin.job(job)["status"] for job in jobs] == ["SUBMITTING", "QUEUED", "QUEUED"]
    admin.settings(maxConcurrentPrints=3)
    assert admin.outcome(jobs[2])["status"] == "SPOOLED"
    assert station.zebra.printed == [LABEL]
    station.zebra.free.set()
    assert admin.outcome(jobs[1])["status"] == "SPOOLED"


def test_stopping_finishes_the_job_at_the_printer_and_resumes_the_next(admin, make_station):
    station = make_station()
    admin.settings(maxConcurrentDownloads=2)
    station.zebra.free.clear()
    first, second = station.submit(), station.submit(b"^XA2^XZ")
    station.start()
    eventually(lambda: station.zebra.printed and admin.job(second)["status"] == "RECEIVED")
    station.ask_to_stop()
    eventually(lambda: station.status.state == "stopping")
    station.zebra.free.set()
    station.stop()
    assert [admin.job(job)["status"] for job in (first, second)] == ["SPOOLED", "RECEIVED"]
    station.start()
    assert admin.outcome(second)["status"] == "SPOOLED"
    assert station.zebra.printed == [LABEL, b"^XA2^XZ"]


def test_a_job_cut_off_at_the_printer_is_unknown_and_stays_so(admin, station):
    station.zebra.free.clear()
    job = station.submit()
    station.start(grace=0)
    eventually(lambda: station.zebra.printed)
    station.stop()
    station.start()
    assert admin.outcome(job)["status"] == "OUTCOME_UNKNOWN"
    station.stop()
    with Journal(station.file.folder, station.file.load().scope) as journal:
        assert asyncio.run(journal.unfinished()) == []
    assert station.zebra.printed == [LABEL]


async def test_an_allowance_is_granted_in_order():
    allowance, entered, release = Allowance(Changes(), lambda: 10), [], asyncio.Event()

    async def use(amount):
        async with allowance.hold(amount):
            entered.append(amount)
            await release.wait()

    tasks = [asyncio.create_task(use(amount)) for amount in (6, 50, 1)]
    await asyncio.sleep(0.01)
    assert entered == [6]
    release.set()
    await asyncio.gather(*tasks)
    assert entered == [6, 50, 1]


async def test_bandwidth_is_shared():
    bandwidth, began = Bandwidth(), time.monotonic()
    await asyncio.gather(*(bandwidth.spend(20, 1000) for _ in range(3)))
    assert time.monotonic() - began >= 0.059
