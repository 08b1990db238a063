import base64
import dataclasses
import hashlib
import re
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest

from printproxy.remote.qqq.host import intake, printers
from tests.remote.qqq.peers import LABEL, MEDIA, printer_entry, unique

SELECTION = {"id": MEDIA["id"], "revision": MEDIA["revision"]}


@pytest.fixture
def device(admin):
    return admin.device(mediaProfiles=[MEDIA])


def claimed(admin, device, *events):
    admin.submit(device.id)
    job = device.claim()
    for status in events:
        device.event(job, status)
    return job


def test_a_job_is_handed_out_until_it_is_received(admin, device):
    first, second = admin.submit(device.id), admin.submit(device.id)
    assert first["contentSha256"] == hashlib.sha256(LABEL).hexdigest()
    assert first["options"] == {"copies": 1, "scale": "ACTUAL_SIZE"}
    content = f"/device/jobs/{first['jobId']}/content"
    device.get(content, expect=409)
    device.event(first, "RECEIVED", expect=409)
    assert device.claim() == device.claim() == first | {"status": "CLAIMED"}
    assert device.get("/device/jobs/queued") == {"jobs": [second]}
    assert device.request("GET", content).content == LABEL
    device.event(first, "RECEIVED")
    assert device.claim()["jobId"] == second["jobId"]


def test_events_only_move_a_job_forward(admin, device):
    order = ["RECEIVED", "SUBMITTING", "SPOOLED", "SPOOLER_COMPLETED", "FAILED", "OUTCOME_UNKNOWN"]
    for start, state in enumerate(order):
        job = claimed(admin, device, state)
        for refused in order[:start] if start < 3 else order:
            device.event(job, refused, expect=409)
        assert admin.job(job)["status"] == state
    job = claimed(admin, device, "RECEIVED", "RECEIVED")
    device.event(job, "QUEUED", expect=400)
    device.event(job, "SPOOLED", spoolerJobId="7", message="taken")
    device.event(job, "FAILED")
    assert (admin.job(job)["spoolerJobId"], admin.job(job)["message"]) == ("7", "")


def test_an_event_id_means_one_event(admin, device):
    job, event_id = claimed(admin, device), unique()
    device.event(job, "RECEIVED", eventId=event_id)
    device.event(job, "FAILED")
    device.event(job, "RECEIVED", eventId=event_id)
    assert admin.job(job)["status"] == "FAILED"
    device.event(job, "RECEIVED", eventId=event_id, message="other", expect=409)
    device.event(claimed(admin, device), "RECEIVED", eventId=event_id, expect=409)


def test_a_key_makes_one_job_and_leaves_one_file(host, admin, device):
    before = host.state.documents.names()
    with ThreadPoolExecutor(4) as pool:
        job, *others = pool.map(lambda _: admin.submit(device.id, idempotencyKey="k"), range(4))
    assert others == [job] * 3
    for change in ({"options": {"copies": 2}}, {"content": b"^XA^XZ"}, {"format": "PDF"}):
        admin.submit(device.id, idempotencyKey="k", expect=409, **change)
    admin.approve(device.id, enabled=False)
    assert admin.submit(device.id, idempotencyKey="k", title="x", options={"copies": 1}) == job
    assert len(host.state.documents.names() - before) == 1


def test_submissions_that_are_refused(admin, device):
    admin.settings(maxZplBytes=100)
    paper = {"paperWidthMm": 80, "paperHeightMm": 80}
    for status, fields in [
        (400, {"content": b""}),
        (400, {"format": "PDF"}),
        (400, {"title": ""}),
        (400, {"options": {"copies": 101}}),
        (400, {"options": paper}),
        (400, {"content": b"%PDF-", "options": {"paperWidthMm": 80}}),
        (400, {"content": b"%PDF-", "options": paper | {"mediaProfile": SELECTION}}),
        (404, {"printerId": "other"}),
        (409, {"options": {"mediaProfile": SELECTION | {"revision": "b" * 64}}}),
        (413, {"content": b"x" * 101}),
    ]:
        admin.submit(device.id, expect=status, **fields)
    device.publish(printer_entry(formats=["PDF"]))
    admin.submit(device.id, expect=400)
    assert admin.get("/admin/jobs")["jobs"] == []


def test_the_settings_raise_limits_only_for_a_device_that_hears_them(admin, device):
    admin.settings(maxCopies=500)
    admin.submit(device.id, options={"copies": 500}, expect=400)
    admin.submit(admin.device(native=True).id, options={"copies": 500})


@pytest.mark.parametrize("quota", intake.QUOTAS, ids=lambda quota: quota.what)
def test_quotas(admin, device, monkeypatch, quota):
    each = len(LABEL) if "bytes" in quota.what else 1
    tight = dataclasses.replace(quota, per_device=each, per_tenant=2 * each)
    monkeypatch.setattr(intake, "QUOTAS", [tight])
    job = admin.submit(device.id, idempotencyKey="k")
    admin.submit(device.id, expect=429)
    assert admin.submit(device.id, idempotencyKey="k") == job
    admin.submit(admin.device().id)
    admin.submit(admin.device().id, expect=429)


def test_exposure_and_approval_both_gate_a_job(admin, device, monkeypatch):
    job = admin.submit(device.id)
    device.publish(printer_entry("new"))
    found = admin.printers(device.id)
    assert [(p["available"], p["enabled"]) for p in found.values()] == [
        (True, False),
        (False, True),
    ]
    admin.submit(device.id, expect=400)
    admin.submit(device.id, printerId="new", expect=400)
    assert device.claim() is None
    device.publish(printer_entry(status="OFFLINE"))
    assert device.claim()["jobId"] == job["jobId"]
    admin.approve(device.id, enabled=False)
    assert device.claim() is None
    device.publish(printer_entry(), printer_entry(), expect=400)
    monkeypatch.setattr(printers, "KNOWN_PER_DEVICE", 2)
    device.publish(printer_entry("third"), expect=429)


def test_labels_are_kept_until_cleared(admin, device):
    def beat(**profile):
        device.post("/device/heartbeat", {"agentVersion": "2", "profile": profile})
        return admin.get("/admin/devices")["devices"][0]

    assert beat(location="Dock")["deviceName"] == "Front desk"
    assert beat(name="Packing", location=None)["profile"] == {"name": "Packing", "location": "Dock"}
    assert beat(name="")["deviceName"] == "pc-1"
    device.publish(printer_entry(displayName="Labels", location="Dock"))
    device.publish(printer_entry(displayName=None, location=""))
    found = admin.printers(device.id)["zebra"]
    assert (found["displayName"], found["location"]) == ("Labels", "")
    device.publish(printer_entry(location="x" * 513), expect=400)


def test_a_media_job_waits_for_a_connector_that_understands_it(admin, device):
    job = admin.submit(device.id, options={"mediaProfile": SELECTION})
    admin.submit(device.id)
    device.post("/device/jobs/claim", expect=409)
    device.poll(["printer-media-v1"])
    assert device.claim()["options"] == job["options"]


def test_only_a_queued_job_can_be_cancelled(admin, device):
    job = admin.submit(device.id)
    for _ in range(2):
        device.post(f"/device/jobs/{job['jobId']}/cancel")
    assert admin.job(job)["status"] == "FAILED" and device.claim() is None
    device.post(f"/device/jobs/{claimed(admin, device)['jobId']}/cancel", expect=409)


@pytest.mark.parametrize(
    ("events", "plain", "confirmed"),
    [
        (["RECEIVED"], 409, 409),
        (["FAILED"], 200, 200),
        (["SUBMITTING", "FAILED"], 409, 200),
        (["SPOOLED"], 409, 200),
        (["OUTCOME_UNKNOWN"], 409, 200),
    ],
)
def test_a_retry_that_could_duplicate_needs_confirming(admin, device, events, plain, confirmed):
    job = claimed(admin, device, *events)
    path, sure = f"/device/jobs/{job['jobId']}/retry", {"confirmDuplicateRisk": True}
    device.post(path, {"requestId": "a"}, expect=plain)
    again = device.post(path, {"requestId": "b"} | sure, expect=confirmed)
    if confirmed == 200:
        assert again == device.post(path, {"requestId": "b"} | sure)
        assert again["jobId"] != job["jobId"] and again["contentSha256"] == job["contentSha256"]
    assert admin.job(job)["status"] == events[-1]


def test_purging_spares_what_a_retry_needs(host, admin, device):
    old, retried = claimed(admin, device, "FAILED"), claimed(admin, device, "FAILED")
    device.post(f"/device/jobs/{retried['jobId']}/retry", {"requestId": "r"})
    before = host.state.documents.names()
    host.sql("UPDATE jobs SET updated_at = '2001' WHERE device_id = ?", device.id)
    host.run(host.state.tidy())
    assert len(before - host.state.documents.names()) == 1
    device.post(f"/device/jobs/{old['jobId']}/retry", {"requestId": "r"}, expect=410)
    device.get(f"/device/jobs/{old['jobId']}/content", expect=410)
    host.state.documents.path("left-by-a-crash").touch()
    host.run(host.state.remove_orphans())
    assert "left-by-a-crash" not in host.state.documents.names()
    assert device.request("GET", f"/device/jobs/{device.claim()['jobId']}/content").content == LABEL


def printed_test(device, **request):
    job = device.post("/device/test-print", {"printerId": "zebra", "requestId": unique()} | request)
    device.event(device.claim(), "RECEIVED")
    return job["options"], device.request("GET", f"/device/jobs/{job['jobId']}/content").content


def test_every_profile_has_its_test_document(device):
    pages = {None: (8.5, 11), "LETTER": (8.5, 11), "A4": (8.268, 11.693)}
    labels = {f"LABEL_4X{h}_{dpi}": (4, h) for h in (6, 2, 1) for dpi in (203, 300, 600)}
    for profile, inches in (pages | labels).items():
        chosen = {"testProfile": profile} if profile else {}
        options, content = printed_test(device, format="PDF", **chosen)
        page = pypdfium2.PdfDocument(content)[0]
        assert page.get_size() == pytest.approx([side * 72 for side in inches], abs=0.1)
        assert "test print" in page.get_textpage().get_text_bounded()
        assert options.get("paperHeightMm") == {2: 50.8, 1: 25.4}.get(inches[1])
    for profile, (_, height) in (labels | {None: (4, 6)}).items():
        chosen, dpi = ({"testProfile": profile}, int(profile[-3:])) if profile else ({}, 203)
        options, content = printed_test(device, format="ZPL", **chosen)
        assert content.startswith(f"^XA^PW{4 * dpi}^LL{height * dpi}".encode())
        tops = re.findall(rb"\^FO\d+,(\d+)\^A0N,(\d+)", content)
        assert max(int(top) + int(size) for top, size in tops) < height * dpi
        assert "paperWidthMm" not in options


def test_a_test_print_is_an_ordinary_job(admin, device):
    request = {"printerId": "zebra", "format": "ZPL", "requestId": "r"}
    assert device.post("/device/test-print", request) == device.post("/device/test-print", request)
    device.post("/device/test-print", request | {"format": "PDF"}, expect=409)
    for profile in (None, "A4", "LABEL_9X9"):
        device.post("/device/test-print", request | {"testProfile": profile}, expect=400)
    admin.approve(device.id, enabled=False)
    device.post("/device/test-print", request | {"requestId": "s"}, expect=400)


def test_an_operator_submits_through_the_catalog(admin, device):
    operator = admin.user("operator")
    [printer] = operator.get("/operator/printers")["printers"]
    assert (printer["deviceName"], printer["mediaProfiles"]) == ("Front desk", [MEDIA])
    request = {
        "requestId": "scan:1",
        "printerRowId": printer["printerRowId"],
        "title": "Label",
        "format": "ZPL",
        "contentBase64": base64.b64encode(LABEL).decode(),
    }
    operator.get("/operator/requests/scan:1", expect=404)
    job = operator.post("/operator/jobs", request)
    assert (
        job == operator.post("/operator/jobs", request) == operator.get("/operator/requests/scan:1")
    )
    operator.post("/operator/jobs", request | {"title": "Other"}, expect=409)
    operator.post("/operator/jobs", request | {"deviceId": device.id}, expect=400)
    colleague = admin.user("operator")
    colleague.get("/operator/requests/scan:1", expect=404)
    assert colleague.post("/operator/jobs", request)["jobId"] != job["jobId"]


def test_lists_are_paged_by_key(admin, device):
    jobs = [admin.submit(device.id) for _ in range(5)]
    cursor = admin.get("/admin/jobs", params={"limit": 2})["nextCursor"]
    jobs.append(admin.submit(device.id))
    assert admin.get("/admin/jobs", params={"before": cursor})["jobs"] == jobs[2::-1]
    assert admin.pages("/admin/jobs", "jobs") == jobs[::-1]
    names = {"p1": "b", "p2": "\x01" * 1024, "p3": "b", "p4": "\x01" * 1024, "p5": "🖨" * 1024}
    device.publish(*(printer_entry(key, name=name) for key, name in names.items()))
    path = f"/admin/devices/{device.id}/printers"
    listed = [each["printerId"] for each in admin.pages(path, "printers")]
    assert listed == ["p2", "p4", "p1", "p3", "zebra", "p5"]
    for key in ("p1", "p3", "p5"):
        admin.approve(device.id, key)
    catalog = admin.user("operator").pages("/operator/printers", "printers", "after")
    assert [each["printerId"] for each in catalog] == ["p1", "p3", "p5"]
    for query in (
        {"limit": 0},
        {"limit": 201},
        {"limit": "x"},
        {"before": "é"},
        {"before": cursor},
    ):
        admin.get(path, params=query, expect=400)
