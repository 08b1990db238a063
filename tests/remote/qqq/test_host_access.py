import re

import pytest

from printproxy.remote.qqq.host import throttle
from printproxy.remote.qqq.host.accounts import read_admin_tokens
from printproxy.remote.qqq.host.app import ROUTES
from printproxy.remote.qqq.host.state import Host
from printproxy.system.errors import ConfigError, PrintProxyError
from tests.remote.qqq.peers import (
    LEGACY,
    NATIVE,
    PASSWORD,
    Device,
    Peer,
    application,
    printer_entry,
)


def routes_under(prefix):
    for bases, method, path, _ in ROUTES:
        if path.startswith(prefix):
            yield from ((base, method, path) for base in bases)


def test_a_code_works_once_and_for_a_quarter_of_an_hour(host, admin):
    door, code = Peer(host.url, LEGACY), admin.code()
    assert re.fullmatch(r"[\w-]{43}", code)
    door.post("/enroll", application("wrong"), expect=401)
    door.post("/enroll", application(code))
    door.post("/enroll", application(code), expect=409)
    late = admin.code()
    host.sql("UPDATE codes SET expires_at = '2001'")
    door.post("/enroll", application(late), expect=401)


def test_legacy_enrollment_can_be_off(host, admin, monkeypatch):
    monkeypatch.setattr(host.state, "legacy_enrollment", False)
    Peer(host.url, LEGACY).post("/enroll", application(code := admin.code()), expect=403)
    admin.user().post("/devices/enroll", application(code))


def test_no_secret_is_stored(host, admin):
    code, device = admin.code(), admin.device(native=True)
    session = device.headers["Cookie"].rpartition("=")[2]
    stored = b"".join(path.read_bytes() for path in host.folder.glob("host.*"))
    assert device.id.encode() in stored
    assert not any(each.encode() in stored for each in (code, device.token, session, PASSWORD))


@pytest.mark.parametrize("native", [False, True])
def test_a_device_opens_no_admin_or_operator_route(host, admin, native):
    device = admin.device(native)
    headers = device.headers | {"Authorization": f"Bearer {device.token}"}
    for base, method, path in [*routes_under("/admin"), *routes_under("/operator")]:
        path = re.sub(r"\{.*?\}", device.id, path)
        response = Peer(host.url, base, headers).request(method, path, {})
        assert response.status_code in (401, 403), path


def test_an_admin_token_opens_no_device_route(host, admin):
    for base, method, path in routes_under("/device"):
        assert Peer(host.url, base, admin.headers).request(method, path, {}).status_code == 401


@pytest.mark.parametrize("native", [False, True])
def test_a_device_reaches_no_other_devices_job(admin, native):
    owner, other = admin.device(), admin.device(native)
    admin.submit(owner.id)
    job = owner.claim()
    path = f"/device/jobs/{job['jobId']}"
    other.get(f"{path}/content", expect=404)
    other.event(job, "FAILED", expect=404)
    other.post(f"{path}/cancel", expect=404)
    other.post(f"{path}/retry", {"requestId": "r"}, expect=404)
    admin.submit(owner.id)
    assert other.get("/device/jobs/queued") == {"jobs": []}
    assert native or other.claim() is None


def test_a_tenant_sees_nothing_of_another(host, admin):
    device, stranger = admin.device(), host.new_tenant()
    job = admin.submit(device.id, idempotencyKey="same")
    assert stranger.get("/admin/devices") == {"devices": []}
    assert stranger.get("/admin/jobs")["jobs"] == []
    assert stranger.user("admin").get("/operator/printers")["printers"] == []
    stranger.get(f"/admin/jobs/{job['jobId']}", expect=404)
    stranger.get(f"/admin/devices/{device.id}/printers", expect=404)
    stranger.submit(device.id, expect=404)
    stranger.act(device.id, "REVOKE", expect=404)
    stranger.user().post("/devices/enroll", application(admin.code()), expect=403)
    assert stranger.submit(stranger.device().id, idempotencyKey="same") != job
    name = admin.add_user()
    stranger.post("/admin/users", {"name": name, "password": "x" * 8, "role": "admin"}, expect=409)
    stranger.call("DELETE", f"/admin/users/{name}", expect=404)


def test_a_user_is_held_to_facilities_and_role(admin):
    near, far = admin.device(facility="near"), admin.device(facility="far")
    user = admin.user("admin", facilities=["near"])
    assert [p["deviceId"] for p in user.get("/operator/printers")["printers"]] == [near.id]
    user.get(f"/admin/devices/{near.id}/commands")
    user.get(f"/admin/devices/{far.id}/commands", expect=404)
    user.post("/devices/enroll", application(code := admin.code("far")), expect=403)
    operator = admin.user("operator")
    operator.post("/devices/enroll", application(code), expect=403)
    operator.get(f"/admin/devices/{near.id}/commands", expect=403)
    admin.user().post("/devices/enroll", application(code))  # a refusal did not use it up


def test_the_proof_never_replaces_the_session(host, admin):
    device = admin.device(native=True)
    assert device.get("/session")["deviceId"] == device.id
    assert "deviceId" not in device.door.get("/session")
    for change, status in [
        ({"Cookie": ""}, 401),
        ({"X-QQQ-Device-Token": "wrong"}, 403),
        ({"Cookie": admin.user().headers["Cookie"]}, 403),
        ({"Origin": "https://other.invalid"}, 403),
    ]:
        refusal = Peer(host.url, NATIVE, device.headers | change).get("/session", expect=status)
        assert refusal["error"] == refusal["message"]


def test_binding_closes_the_legacy_base(admin):
    legacy = admin.device()
    granted = {"deviceId": legacy.id, "deviceToken": legacy.token}
    native, rival = Device(admin.user(), granted), Device(admin.user(), granted)
    native.get("/device/jobs/queued", expect=403)
    native.post("/device/bind")
    native.post("/device/bind")
    rival.post("/device/bind", expect=403)
    native.publish(printer_entry())
    legacy.get("/device/jobs/queued", expect=403)


def test_a_session_is_renewed_and_ends(host, admin):
    name = admin.add_user()
    first, second, third = (admin.sign_in(name) for _ in range(3))
    core = Peer(host.url, "/qqq/v1", first.headers)
    renewal = core.request("POST", "/manageSession", {})
    assert renewal.json()["uuid"] == renewal.cookies["sessionId"] == renewal.cookies["sessionUUID"]
    assert "Max-Age=0" in core.request("POST", "/logout", {}).headers["Set-Cookie"]
    first.get("/session", expect=401)
    core.post("/manageSession", expect=401)
    assert second.get("/session")["principalId"] == name
    admin.add_user(name=name)
    third.get("/session", expect=401)
    last = admin.sign_in(name)
    host.sql("UPDATE sessions SET expires_at = '2001' WHERE user = ?", name)
    last.get("/session", expect=401)


def test_guessing_is_slowed(host, admin, monkeypatch):
    monkeypatch.setattr(host.state, "sign_ins", throttle.SignInThrottle())
    monkeypatch.setattr(throttle, "FAILURES_ALLOWED", 2)
    core, name = Peer(host.url, "/qqq/v1"), admin.add_user()
    core.post("/manageSession", auth=(name, "wrong"), expect=401)
    core.post("/manageSession", auth=("nobody", ""), expect=401)
    core.post("/manageSession", auth=(name, PASSWORD), expect=429)


def test_bad_input_is_a_refusal_with_a_reason(admin):
    device = admin.device()
    for content in (b"{", b"[]", b"\xff", b'{"agent_version":"1"}', b'{"agentVersion":"\\ud800"}'):
        assert device.call("POST", "/device/heartbeat", content=content, expect=400)["message"]
    device.poll(expect=413, padding="x" * 8192)
    device.call("POST", "/device/control/poll", content=iter([b" " * 5000] * 2), expect=413)
    assert device.get("/nowhere", expect=404)["code"] == "PRINTING_404"


def test_a_token_file_as_people_save_it(tmp_path):
    (path := tmp_path / "tokens").write_bytes(b"\xef\xbb\xbf# ours\r\n first \r\n\r\nacme\tsecond")
    assert read_admin_tokens(path) == {"first": "default", "second": "acme"}
    for text in ("", "a b c", "a same\nb same"):
        path.write_text(text)
        with pytest.raises(ConfigError):
            read_admin_tokens(path)


def test_one_host_at_a_time(host):
    with pytest.raises(PrintProxyError, match="already running"):
        Host(host.folder, {})
