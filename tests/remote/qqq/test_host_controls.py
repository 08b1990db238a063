import json

import pytest
from websockets.exceptions import InvalidStatus

from printproxy.remote.qqq.host import actions
from tests.remote.qqq.peers import LIMITS, Peer, printer_entry, time_in, unique


def send_receipt(device, record, outcome, expect=200, **fields):
    receipt = {"receiptId": "r", "outcome": outcome, "completedAt": "2026-01-01T00:00:00Z"} | fields
    device.post(f"/device/control/commands/{record['commandId']}/receipt", receipt, expect=expect)


def test_pause_and_disconnection_are_separate(admin):
    device = admin.device()
    device.poll()
    admin.submit(device.id)
    assert admin.act(device.id, "PAUSE_DISPATCH")["resultCode"] == "DESIRED_STATE_UPDATED"
    admin.act(device.id, "DISCONNECT")
    admin.act(device.id, "RESUME_DISPATCH")
    admin.act(device.id, "REFRESH_INVENTORY")
    answer = device.poll(lastAppliedRevision=2)
    state = {"revision": 3, "dispatchPaused": False, "connectionState": "DISCONNECTED"}
    assert (answer["desiredState"], answer["commands"], device.claim()) == (state, [], None)
    assert admin.get("/admin/devices")["devices"][0]["control"]["lastAppliedRevision"] == 2
    device.publish(expect=409)
    device.poll(lastAppliedRevision=4, expect=409)
    device.poll(["realtime-v1"], expect=400)
    admin.act(device.id, "RECONNECT")
    assert device.claim() and len(device.poll()["commands"]) == 1


def test_an_action_is_checked_in_order_and_acts_once(admin, monkeypatch):
    device, same = admin.device(), {"requestId": "a", "issuedAt": time_in()}
    admin.submit(device.id)
    record = admin.act(device.id, "CLEAR_QUEUE", **same)
    later = admin.submit(device.id)
    assert admin.act(device.id, "CLEAR_QUEUE", **same) == record
    assert (record["cancelledJobCount"], admin.job(later)["status"]) == (1, "QUEUED")
    admin.act(device.id, "CLEAR_QUEUE", requestId="a", issuedAt=time_in(-999), expect=409)
    admin.act(device.id, "REFRESH_INVENTORY", issuedAt=time_in(-999), expect=410)
    admin.act(device.id, "REFRESH_INVENTORY", issuedAt=time_in(600), expect=400)
    admin.act(device.id, "REVOKE", issuedAt=time_in().replace("Z", "+00:00"), expect=400)
    admin.act(device.id, "REVOKE", jobId="j", expect=400)
    assert admin.act(device.id, "REFRESH_INVENTORY", expect=409)["code"] == "CONTROL_UNSUPPORTED"
    device.poll()
    admin.act(device.id, "CANCEL_SPOOL", jobId=later["jobId"], expect=409)
    monkeypatch.setattr(actions, "MOST_PENDING", 1)
    monkeypatch.setattr(actions, "MOST_RECORDS", 3)
    for action in ("REFRESH_INVENTORY", "PAUSE_DISPATCH"):
        admin.act(device.id, action)
        admin.act(device.id, action, expect=429)
    admin.act(device.id, "REVOKE")
    listed = admin.pages(f"/admin/devices/{device.id}/commands", "commands")
    assert [each["status"] for each in listed[:3]] == ["SUCCEEDED", "SUCCEEDED", "OUTCOME_UNKNOWN"]


def test_a_command_is_delivered_until_receipted_or_expired(host, admin):
    device = admin.device()
    device.poll()
    record = admin.act(device.id, "REFRESH_INVENTORY")
    assert len(device.poll()["commands"]) == len(device.poll()["commands"]) == 1
    host.sql("UPDATE actions SET expires_at = ? WHERE id = ?", time_in(-1), record["commandId"])
    assert (device.poll()["commands"], admin.record(record)["status"]) == ([], "EXPIRED")
    send_receipt(device, record, "CANCEL_REQUESTED", expect=400)
    send_receipt(admin.device(), record, "FAILED", expect=404)
    for _ in range(2):
        send_receipt(device, record, "INVENTORY_REFRESHED")
    send_receipt(device, record, "FAILED", expect=409)
    assert admin.record(record)["status"] == "SUCCEEDED"


def test_revoking_settles_every_job(admin):
    device = admin.device()
    jobs = [admin.submit(device.id) for _ in range(2)]
    device.claim()
    admin.act(device.id, "REVOKE")
    device.poll(expect=401)
    admin.act(device.id, "RECONNECT", expect=409)
    admin.submit(device.id, expect=400)
    assert [admin.job(job)["status"] for job in jobs] == ["OUTCOME_UNKNOWN", "FAILED"]


@pytest.fixture
def device(admin):
    return admin.device(native=True)


def test_upgrades_that_are_refused(device):
    for status, options in [
        (403, {"query": "?a=b"}),
        (403, {"Authorization": "Bearer x"}),
        (403, {"x-api-key": "x"}),
        (403, {"subprotocols": ["qqq-printing.v1", "other"]}),
        (403, {"subprotocols": None}),
        (403, {"Origin": "https://other.invalid"}),
        (403, {"Origin": None}),
        (403, {"X-QQQ-Device-Token": "wrong"}),
        (401, {"Cookie": "sessionId=dead"}),
    ]:
        with pytest.raises(InvalidStatus) as raised, device.socket(**options):
            pass
        assert raised.value.response.status_code == status, options


def test_claims_wait_for_the_latest_state_to_be_applied(admin, device):
    device.post("/device/jobs/claim", expect=409)
    with device.socket() as socket:
        socket.hello()
        assert socket.expect("WELCOME")["desiredState"]["revision"] == 0
        job = admin.submit(device.id)
        device.post("/device/jobs/claim", expect=409)
        socket.applied()
        socket.expect("JOB_AVAILABLE")
        admin.settings(maxCopies=5)
        while (frame := json.loads(socket.connection.recv(30)))["type"] == "JOB_AVAILABLE":
            pass
        assert (frame["type"], frame["payload"]["revision"]) == ("SETTINGS", 2)
        socket.applied(settings=1)
        device.post("/device/jobs/claim", expect=409)
        socket.applied(settings=2)
        socket.expect("JOB_AVAILABLE")
        assert device.claim()["jobId"] == job["jobId"]
        socket.tell(
            "JOB_EVENT", jobId=job["jobId"], event={"eventId": unique(), "status": "FAILED"}
        )
        assert admin.job(job)["status"] == "FAILED"
        admin.act(device.id, "PAUSE_DISPATCH")
        assert socket.expect("DESIRED_STATE")["dispatchPaused"] is True
        assert device.claim() is None


def test_changes_are_pushed(admin, device):
    with device.socket() as socket:
        socket.synchronize("printer-approval-v1", "REFRESH_INVENTORY")
        socket.tell("INVENTORY", printers=[printer_entry("new")])
        assert socket.expect("PRINTERS") == {"printers": [{"printerId": "new", "enabled": False}]}
        admin.approve(device.id, "new")
        assert socket.expect("PRINTERS") == {"printers": [{"printerId": "new", "enabled": True}]}
        record = admin.act(device.id, "REFRESH_INVENTORY")
        receipt = {"receiptId": "r", "outcome": "FAILED", "completedAt": time_in()}
        socket.tell(
            "COMMAND_RECEIPT", commandId=socket.expect("COMMAND")["commandId"], receipt=receipt
        )
        assert admin.record(record)["receipt"] == receipt
        admin.submit(device.id, printerId="new")
        socket.expect("JOB_AVAILABLE")


def test_a_bad_frame_is_answered_and_the_socket_stays(device):
    with device.socket() as socket:
        socket.synchronize()
        event = {"eventId": "e", "status": "FAILED"}
        for code, kind, payload in [
            ("NOT_FOUND", "JOB_EVENT", {"jobId": "none", "event": event}),
            ("INVALID_MESSAGE", "PING", {"extra": 1}),
            ("INVALID_MESSAGE", "ACK", {}),
            ("INVALID_MESSAGE", "HEARTBEAT", {"agentVersion": "1", "padding": "x" * (1 << 20)}),
            ("CONFLICT", "STATE_APPLIED", {"lastAppliedRevision": 9, "lastSettingsRevision": 1}),
        ]:
            socket.send(kind, **payload)
            assert socket.expect("ERROR")["code"] == code
            assert socket.last["messageId"] == socket.last_id
        socket.connection.send("not json")
        socket.expect("ERROR")
        socket.tell("INVENTORY", printers=[])  # and no PRINTERS, which was not asked for
        socket.send("PING")
        socket.expect("PONG")
        socket.connection.send(b"binary")
        assert socket.close_code() == 1003


def test_handshakes_that_fail(device):
    for code, open_with in [
        ("INVALID_MESSAGE", lambda socket: socket.send("PING")),
        ("INVALID_MESSAGE", lambda socket: socket.hello("unheard-of")),
        ("CONFIGURATION_REQUIRED", lambda socket: socket.hello(lastAppliedRevision=1)),
        ("CONFIGURATION_REQUIRED", lambda socket: socket.hello(lastSettingsRevision=2)),
        ("CONFIGURATION_REQUIRED", lambda socket: socket.hello(limits=LIMITS | {"maxCopies": 99})),
    ]:
        with device.socket() as socket:
            open_with(socket)
            assert (socket.expect("ERROR")["code"], socket.close_code()) == (code, 1008)


def test_a_new_socket_evicts_the_old(admin, device):
    with device.socket() as old:
        old.synchronize()
        with device.socket() as new:
            assert old.close_code() == 1008
            new.synchronize()
            admin.submit(device.id)
            new.expect("JOB_AVAILABLE")


@pytest.mark.parametrize("cause", ["revocation", "logout", "expiry", "settings"])
def test_a_socket_ends_with_its_authority(host, admin, device, cause):
    with device.socket() as socket:
        socket.synchronize()
        if cause == "revocation":
            admin.act(device.id, "REVOKE")
        elif cause == "logout":
            Peer(host.url, "/qqq/v1", device.headers).post("/logout")
        elif cause == "expiry":
            host.sql("UPDATE sessions SET expires_at = '2001'")
            socket.send("PING")
        else:
            admin.settings(maxCopies=101)
        code = "CONFIGURATION_REQUIRED" if cause == "settings" else "AUTHORIZATION_REQUIRED"
        assert (socket.expect("ERROR")["code"], socket.close_code()) == (code, 1008)


@pytest.mark.campaign
def test_a_silent_socket_is_dropped(admin, device):
    admin.settings(heartbeatIntervalSeconds=5, heartbeatTimeoutSeconds=10)
    with device.socket() as socket:
        assert socket.close_code() == 1008


def test_settings_are_checked_as_a_whole(admin):
    for change in ({"revision": 9}, {"maxCopys": 1}, {"maxCopies": 0}, {"maxStagedBytes": 1}):
        admin.settings(expect=400, **change)
    assert admin.settings(maxCopies=100)["revision"] == 1
