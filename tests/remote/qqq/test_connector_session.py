import asyncio
import json

import pytest
from starlette.responses import JSONResponse, Response

from printproxy.remote.qqq.connector import joining, session
from printproxy.remote.qqq.connector.session import MismatchError, SessionClient
from printproxy.remote.qqq.origin import HostAddress
from printproxy.system.errors import PrintProxyError
from tests.remote.qqq.peers import LABEL, PASSWORD
from tests.rig import eventually


def with_cookies(body, *cookies, status=200):
    response = JSONResponse(body, status)
    response.raw_headers += [(b"set-cookie", cookie.encode()) for cookie in cookies]
    return response


def sign_in_again(station, user=None):
    asyncio.run(joining.sign_in_again(station.file, lambda: (user or station.user, PASSWORD)))


@pytest.mark.parametrize(
    ("api", "extension", "offered"),
    [
        ("1.8.0", "2.0.0", 0),
        ("1.10.2", "2.3.0", 1),
        ("1.9.0", "2.11.0", 2),
        ("1.9.0", "2.4.0-rc.1", 0),
        ("1.9.0", "02.3.0", None),
        ("1.9.0", "2.3", None),
        ("1.9.0", "1.4.0", None),
        ("1.9.0", "3.0.0", None),
        ("1.7.9", "2.4.0", None),
        ("2.0.0", "2.4.0", None),
    ],
)
async def test_discovery(host, api, extension, offered):
    printing = {"name": "printing", "version": extension, "pathPrefix": "/qbit/printing"}
    core = {"apiVersion": api, "clientChannels": ["api"], "extensions": [{"name": "x"}, printing]}
    host.tap.answer_always(version=JSONResponse(core))
    async with SessionClient(HostAddress(host.url)) as client:
        if offered is None:
            with pytest.raises(MismatchError):
                await client.discover()
        else:
            assert await client.discover() == ["printer-media-v1", "printer-approval-v1"][:offered]


@pytest.mark.parametrize(
    ("body", "cookies", "token"),
    [
        ({"uuid": "a"}, [], "a"),
        ({}, ["sessionId=a; Path=/"], "a"),
        ({"uuid": "a"}, ['sessionUUID="a"; Path=/; SameSite=Lax; Partitioned'], "a"),
        ({"uuid": "a"}, ["sessionId=b"], None),
        ({}, ["sessionId=a; Expires=Thu, 01 Jan 1970 00:00:00 GMT"], None),
        ({"uuid": "a; admin=1"}, [], None),
        ({}, [], None),
    ],
)
async def test_the_ways_a_token_comes(host, body, cookies, token):
    host.tap.answer_always(manageSession=with_cookies(body, *cookies))
    async with SessionClient(HostAddress(host.url)) as client:
        if token:
            await client.sign_in("user", "password")
        else:
            with pytest.raises(PrintProxyError):
                await client.sign_in("user", "password")
        assert client.token == token


def test_an_oauth2_host_is_refused_before_any_secret_is_sent(host, make_station):
    host.tap.answer_always(authentication=JSONResponse({"name": "sso", "type": "OAUTH2"}))
    with pytest.raises(MismatchError, match="OAuth2"):
        make_station()
    assert not host.tap.calls("manageSession") and not host.tap.calls("enroll")


def test_each_header_goes_only_where_it_belongs(host, make_station):
    station = make_station()
    host.tap.answer_next("manageSession", with_cookies({}, "AWSALB=node7; Path=/", "other=1"))
    station.start().prints()
    ours = [call for call in host.tap.exchanges if "X-Hand-Written" not in call.headers]
    for call in ours:
        assert call.path.startswith("/qqq/v1/")
        assert call.headers["X-QQQ-Client"] == "api/qqq-print-agent"
        if call.name in ("version", "authentication"):
            assert "Cookie" not in call.headers
        if call.name != "session":
            assert ("X-QQQ-Device-Token" in call.headers) == ("/device/" in call.path)
        if call.name == "realtime" or (call.method != "GET" and "Cookie" in call.headers):
            assert call.headers["Origin"] == host.url
    token = station.file.load().session_token
    for name in ("realtime", "claim"):
        cookie = host.tap.calls(name)[0].headers["Cookie"]
        assert cookie == f"sessionUUID={token}; sessionId={token}; AWSALB=node7"
    assert station.file.path.stat().st_mode & 0o777 == 0o600
    assert "hörse" not in station.file.path.read_text() and token not in repr(station.file.load())


def test_a_renewal_with_a_new_token_is_stored_and_reopens_the_socket(
    host, admin, make_station, monkeypatch
):
    monkeypatch.setattr(session, "RENEWAL_SECONDS", 0)
    station = make_station()
    token = admin.sign_in(station.user).headers["Cookie"].rpartition("=")[2]
    station.start().ready()
    host.tap.answer_next("manageSession", with_cookies({"uuid": token}))
    reopened = eventually(lambda: host.tap.calls("realtime")[1:])[0]
    assert token in reopened.headers["Cookie"] and station.file.load().session_token == token
    assert station.prints()["status"] == "SPOOLED"


def test_an_ended_session_waits_for_a_person_and_loses_nothing(host, admin, make_station):
    station = make_station()
    host.tap.answer_next("content", with_cookies({"error": "gone"}, "sessionId=", status=401))
    job = station.submit()
    assert "qqq-sign-in" in station.start().problem()
    assert admin.job(job)["status"] == "RECEIVED" and not station.file.load().session_token
    with pytest.raises(PrintProxyError, match="another user"):
        sign_in_again(station, admin.add_user())
    sign_in_again(station)
    assert admin.outcome(job)["status"] == "SPOOLED" and station.zebra.printed == [LABEL]
    assert len(host.tap.calls("enroll")) == 1


def test_a_revoked_site_stops_until_it_is_enrolled_again(admin, station):
    station.start().ready()
    admin.act(station.id, "REVOKE")
    assert "revoked" in station.problem()
    scope = station.file.load().scope
    with pytest.raises(PrintProxyError, match="--replace"):
        asyncio.run(joining.check_replaceable(station.file))
    asyncio.run(station.enroll())
    assert station.prints()["status"] == "SPOOLED" and station.file.load().scope != scope


@pytest.mark.parametrize(
    ("route", "response", "problem"),
    [
        ("realtime", Response(None, 404), "404"),
        ("realtime", Response(None, 307, {"Location": "/elsewhere"}), "redirect"),
        ("version", Response(None, 404), "no native API"),
        ("session", JSONResponse({"principalId": "other", "tenantId": "t"}), "not the enrolled"),
    ],
)
def test_no_failure_leads_to_polling(host, make_station, route, response, problem):
    station = make_station()
    host.tap.answer_always(**{route: response})
    host.tap.exchanges.clear()
    assert problem in station.start().problem()
    eventually(lambda: len(host.tap.calls(route)) > 1)
    asked = {call.name for call in host.tap.exchanges}
    assert asked <= {"version", "manageSession", "session", "realtime"}


def test_a_legacy_site_moves_to_the_socket_with_its_journal(host, admin, make_station):
    station = make_station("legacy").start().ready()
    scope = station.file.load().scope
    sign_in_again(station, admin.add_user())
    assert station.prints()["status"] == "SPOOLED"
    assert host.tap.frames("JOB_EVENT") and station.file.load().scope == scope


def test_a_newer_enrollment_file_is_refused(make_station):
    file = make_station("legacy").file
    file.path.write_text(json.dumps({"version": 2}))
    with pytest.raises(PrintProxyError, match="newer"):
        file.load()
