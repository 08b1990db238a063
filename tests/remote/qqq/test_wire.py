import asyncio
import base64
import json

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from printproxy.remote.qqq.connector.inventory import printer_id
from printproxy.remote.qqq.connector.pacing import backoff
from printproxy.remote.qqq.host.upload import Upload
from printproxy.remote.qqq.origin import HostAddress
from printproxy.remote.qqq.wire import controls, conventions, identity, jobs, printers, realtime
from printproxy.remote.qqq.wire.conventions import MalformedError, RefusedError
from printproxy.remote.qqq.wire.realtime import DEFAULT_SETTINGS, RealtimeSettings
from printproxy.system.errors import UsageError
from tests.remote.qqq.schema import PUBLISHED, violations

PAYLOADS = {
    "HELLO": realtime.Hello,
    "WELCOME": realtime.Welcome,
    "STATE_APPLIED": realtime.StateApplied,
    "JOB_EVENT": realtime.JobEventPayload,
    "COMMAND_RECEIPT": realtime.CommandReceiptPayload,
    "HEARTBEAT": printers.HeartbeatRequest,
    "INVENTORY": printers.PrinterInventory,
    "PING": conventions.Empty,
    "PONG": realtime.Pong,
    "DESIRED_STATE": controls.DeviceDesiredState,
    "SETTINGS": RealtimeSettings,
    "JOB_AVAILABLE": conventions.Empty,
    "COMMAND": controls.DeviceCommand,
    "PRINTERS": realtime.Printers,
    "ACK": realtime.Ack,
    "ERROR": realtime.ErrorPayload,
}
published = pytest.mark.skipif(not PUBLISHED.exists(), reason="needs the published schema")


@published
def test_every_published_fixture_parses_and_loses_nothing():
    kinds = {}
    for module in (controls, conventions, identity, jobs, printers):
        kinds |= vars(module)
    index = json.loads((PUBLISHED / "fixtures/INDEX.json").read_text())
    assert len(index) > 40
    for name, kind in index.items():
        given = json.loads((PUBLISHED / "fixtures" / name).read_text())
        if kind.startswith("Realtime"):
            frame = realtime.ClientFrame.parse(given)
            parsed = realtime.Frame.of(
                frame.type, PAYLOADS[frame.type].parse(frame.payload), frame.message_id
            )
        else:
            parsed = kinds[kind].parse(given)
        if kind == "OperatorSubmitJobRequest":
            given["options"]["scale"] = "ACTUAL_SIZE"
        if kind == "ClaimResponse":
            assert jobs.PrintJob.parse(parsed.job).wire() == given["job"]
        assert parsed.wire() == given, name


@published
def test_the_schema_check_can_fail():
    assert violations([("JobEvent", '{"eventId": "a b", "status": "RECEIVED"}')])


@published
def test_settings_have_the_published_defaults_and_ranges():
    schema = json.loads((PUBLISHED / "protocol.schema.json").read_text())
    ours = RealtimeSettings.model_json_schema()["properties"]
    for name, rule in schema["$defs"]["RealtimeSettings"]["properties"].items():
        assert (ours[name]["minimum"], ours[name]["maximum"]) == (rule["minimum"], rule["maximum"])
        assert DEFAULT_SETTINGS.wire()[name] == rule.get("default", 1)


@pytest.mark.parametrize(
    "change",
    [
        {"maxCopies": True},
        {"maxCopies": "5"},
        {"maxCopies": None},
        {"maxQueuedFrameBytes": 8192},
        {"maxStagedBytes": 30 << 20},
        {"downloadTimeoutMillis": 29_999},
        {"heartbeatTimeoutSeconds": 39},
        {"reconnectMinDelayMillis": 30_001},
    ],
)
def test_settings_are_never_repaired(change):
    with pytest.raises(MalformedError):
        RealtimeSettings.parse(DEFAULT_SETTINGS.wire() | change)


def test_a_fault_names_the_field_and_not_the_secret():
    with pytest.raises(MalformedError, match="deviceToken") as raised:
        identity.EnrollResponse.parse(
            {
                "protocolVersion": 1,
                "deviceId": "d",
                "deviceToken": "s3cret\n",
                "pollIntervalSeconds": 5,
            }
        )
    assert "s3cret" not in str(raised.value)


def upload(body, size):
    async def chunks():
        for start in range(0, len(body), size):
            yield body[start : start + size]

    async def take():
        taken = Upload()
        content = b"".join([chunk async for chunk in taken.document(chunks())])
        return content, taken.request(jobs.Submission).title

    return asyncio.run(take())


@hypothesis_settings(max_examples=60)
@given(
    content=st.binary(min_size=1).map(lambda some: some + b"\xff\xfb\xef\xbe"),
    title=st.sampled_from(["x", '","contentBase64":"QQ==', "\\", "è"]),
    size=st.integers(1, 40),
    escaped=st.booleans(),
    last=st.booleans(),
)
def test_an_upload_survives_any_chunking_and_escaping(content, title, size, escaped, last):
    encoded = base64.b64encode(content).decode()
    if escaped:
        encoded = encoded.replace("/", "\\/").replace("+", "\\u002B").replace("=", "\\u003d")
    fields = [f'"contentBase64" :\n"{encoded}"', f'"title":{json.dumps(title)}', '"format":"ZPL"']
    body = "{ " + ", ".join(fields[::-1] if last else fields) + "}"
    assert upload(body.encode(), size) == (content, title)


@pytest.mark.parametrize("size", [1, 4, 1000])
@pytest.mark.parametrize(
    "rest",
    [
        '"contentBase64":"QQ="}',
        '"contentBase64":"QQ==QQ=="}',
        '"contentBase64":"QUJD====" }',
        '"contentBase64":"QU\\nJD"}',
        '"contentBase64":"QUJD\\""}',
        '"contentBase64":"QUJD',
        '"contentBase64":"QUJD","contentBase64":"QUJE"}',
        '"x":{"contentBase64":"QUJD"},"contentBase64":"QUJE"}',
        '"contentBase64":7}',
    ],
)
def test_a_doubtful_upload_is_refused(rest, size):
    with pytest.raises((RefusedError, MalformedError)):
        upload(f'{{"title":"t","format":"ZPL",{rest}'.encode(), size)


def test_printer_ids_are_stable_valid_and_distinct():
    names = ["proxy-001", "cups:Office", "cups:Büro", "cups:Bäro", "cups:B-ro", "cups:" + "x" * 127]
    ids = [printer_id(name) for name in names]
    assert ids[:2] == ["proxy-001", "cups.Office"] and len(set(ids)) == len(names)
    for each in ids:
        jobs.JobReference.parse({"jobId": each})


def test_backoff_doubles_and_its_jitter_stays_between_the_delays():
    for failures, least, most in [(1, 1, 1.2), (3, 3.2, 4.8), (10_000, 24, 30)]:
        delays = [backoff(DEFAULT_SETTINGS, failures) for _ in range(50)]
        assert least <= min(delays) < max(delays) <= most


@pytest.mark.parametrize(
    ("text", "plaintext"),
    [
        ("http://127.0.0.1:80", False),
        ("http://print.invalid", True),
        ("http://localhost.invalid", True),
        ("https://user:secret@print.invalid", False),
        ("https://print.invalid/qqq", False),
        ("https://print.invalid?x=1", False),
        ("https://print.invalid:99999", False),
        ("print.invalid", False),
    ],
)
def test_an_origin_is_https_or_chosen_loopback(text, plaintext):
    with pytest.raises(UsageError):
        HostAddress.checked(text, plaintext)


def test_an_origin_is_normalised():
    assert HostAddress.checked(" HTTPS://Print.Invalid:443/ ", False).url == "https://print.invalid"
    assert HostAddress.checked("http://[::1]:81", True).url == "http://[::1]:81"
