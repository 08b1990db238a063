"""An admin and a device that speak raw JSON, sharing no code with the product."""

import base64
import json
import uuid
from datetime import UTC, datetime, timedelta

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.rig import PATIENCE, eventually

LEGACY, NATIVE = "/printing/v1", "/qqq/v1/qbit/printing"
LABEL = "^XA^CI28^FO20,20^FDCaffè^FS^XZ\r\n".encode()
PASSWORD = "correct: hörse"
FINAL = ("SPOOLED", "FAILED", "OUTCOME_UNKNOWN")
MEDIA = {
    "id": "stock",
    "revision": "a" * 64,
    "name": "4 x 6",
    "widthMicrons": 101600,
    "heightMicrons": 152400,
    "dpiX": 203,
    "dpiY": 203,
    "source": "WINDOWS_QUEUE_DEFAULT",
    "applyMode": "DRIVER_DEFAULT",
}
LIMITS = {
    "maxCopies": 100,
    "maxPdfBytes": 1 << 28,
    "maxZplBytes": 1 << 28,
    "maxFrameBytes": 1 << 20,
    "maxQueuedFrames": 64,
    "maxQueuedFrameBytes": 1 << 22,
    "maxConcurrentDownloads": 1,
    "maxConcurrentPrints": 1,
    "maxStagedBytes": 1 << 30,
}


def unique():
    return uuid.uuid4().hex


def time_in(seconds=0):
    return f"{datetime.now(UTC) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S.%f}000Z"


def printer_entry(printer_id="zebra", **fields):
    entry = {"printerId": printer_id, "name": printer_id, "driverName": "", "portName": ""}
    return entry | {"status": "READY", "formats": ["PDF", "ZPL"]} | fields


class Peer:
    http = httpx.Client(verify=False, trust_env=False, timeout=PATIENCE)

    def __init__(self, url, base, headers=None):
        self.url, self.base, self.headers = url, base, {"X-Hand-Written": "yes", **(headers or {})}

    def request(self, method, path, body=None, **options):
        self.http.cookies.clear()
        address = self.url + self.base + path
        return self.http.request(method, address, json=body, headers=self.headers, **options)

    def call(self, method, path, body=None, expect=200, **options):
        response = self.request(method, path, body, **options)
        assert response.status_code == expect, response.text
        return response.json()

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body or {}, **options)

    def pages(self, path, items, parameter="before"):
        found, query = [], {"limit": 2}
        while True:
            page = self.get(path, params=query)
            found += page[items]
            if page["nextCursor"] is None:
                return found
            query[parameter] = page["nextCursor"]


class Admin(Peer):
    def __init__(self, url, token):
        super().__init__(url, LEGACY, {"Authorization": f"Bearer {token}"})

    def code(self, facility="shop"):
        body = {"facilityId": facility, "deviceName": "Front desk"}
        return self.post("/admin/enrollments", body, expect=201)["enrollmentCode"]

    def add_user(self, role="device", **fields):
        user = {"name": unique(), "password": PASSWORD, "role": role} | fields
        self.post("/admin/users", user)
        return user["name"]

    def sign_in(self, name):
        token = Peer(self.url, "/qqq/v1").post("/manageSession", auth=(name, PASSWORD))["uuid"]
        cookie = f"sessionUUID={token}; sessionId={token}"
        return Peer(self.url, NATIVE, {"Cookie": cookie, "Origin": self.url})

    def user(self, role="device", **fields):
        return self.sign_in(self.add_user(role, **fields))

    def device(self, native=False, facility="shop", **printer):
        """Enrolled, with one approved printer."""
        door = self.user() if native else Peer(self.url, LEGACY)
        device = Device(door, door.post(enroll_path(door), application(self.code(facility))))
        device.publish(printer_entry(**printer))
        self.approve(device.id)
        return device

    def approve(self, device_id, printer_id="zebra", enabled=True):
        self.call("PUT", f"/admin/devices/{device_id}/printers/{printer_id}", {"enabled": enabled})

    def printers(self, device_id):
        return {
            p["printerId"]: p for p in self.get(f"/admin/devices/{device_id}/printers")["printers"]
        }

    def submit(self, device_id, content=LABEL, expect=200, **fields):
        body = {
            "deviceId": device_id,
            "printerId": "zebra",
            "title": "Label",
            "format": "PDF" if content.startswith(b"%PDF") else "ZPL",
            "contentBase64": base64.b64encode(content).decode(),
            "idempotencyKey": unique(),
        }
        return self.post("/admin/jobs", body | fields, expect=expect)

    def job(self, job):
        return self.get(f"/admin/jobs/{job['jobId']}")

    def outcome(self, job):
        eventually(lambda: self.job(job)["status"] in FINAL)
        return self.job(job)

    def act(self, device_id, action, expect=200, **fields):
        body = {"requestId": unique(), "issuedAt": time_in(), "action": action} | fields
        return self.post(f"/admin/devices/{device_id}/actions", body, expect=expect)

    def record(self, record):
        return self.get(f"/admin/devices/{record['deviceId']}/commands/{record['commandId']}")

    def receipt(self, record):
        return eventually(lambda: self.record(record).get("receipt"))

    def settings(self, expect=200, **changes):
        return self.call("PATCH", "/admin/settings", changes, expect=expect)


def enroll_path(door):
    return "/devices/enroll" if door.base == NATIVE else "/enroll"


def application(code):
    return {"enrollmentCode": code, "deviceName": "pc-1", "agentVersion": "1.0"}


class Device(Peer):
    def __init__(self, door, granted):
        self.id, self.token, self.door = granted["deviceId"], granted["deviceToken"], door
        proof = {"X-QQQ-Device-Id": self.id, "X-QQQ-Device-Token": self.token}
        own = proof if door.base == NATIVE else {"Authorization": f"Bearer {self.token}"}
        super().__init__(door.url, door.base, door.headers | own)

    def publish(self, *printers, expect=200):
        self.call("PUT", "/device/printers", {"printers": printers}, expect=expect)

    def claim(self):
        return self.post("/device/jobs/claim")["job"]

    def event(self, job, status, expect=200, **fields):
        body = {"eventId": unique(), "status": status} | fields
        self.post(f"/device/jobs/{job['jobId']}/events", body, expect=expect)

    def poll(self, capabilities=("REFRESH_INVENTORY", "CANCEL_SPOOL"), expect=200, **fields):
        body = {"controlVersion": 1, "agentVersion": "1.0", "lastAppliedRevision": 0}
        return self.post(
            "/device/control/poll", body | {"capabilities": capabilities} | fields, expect=expect
        )

    def socket(self, query="", subprotocols=("qqq-printing.v1",), **headers):
        address = f"{self.url.replace('http', 'ws')}{NATIVE}/device/realtime{query}"
        sent = {name: value for name, value in (self.headers | headers).items() if value}
        return Socket(
            connect(address, additional_headers=sent, subprotocols=subprotocols, proxy=None)
        )


class Socket:
    def __init__(self, connection):
        self.connection = connection

    def __enter__(self):
        self.connection = self.connection.__enter__()
        return self

    def __exit__(self, *_):
        self.connection.close()

    def send(self, kind, **payload):
        self.last_id = unique()
        frame = {"type": kind, "messageId": self.last_id, "payload": payload}
        self.connection.send(json.dumps(frame))

    def expect(self, kind):
        self.last = json.loads(self.connection.recv(PATIENCE))
        assert self.last["type"] == kind, self.last
        return self.last["payload"]

    def tell(self, kind, **payload):
        self.send(kind, **payload)
        assert self.expect("ACK") == {"acknowledgedMessageId": self.last_id}

    def hello(self, *capabilities, **fields):
        payload = {"agentVersion": "1.0", "lastAppliedRevision": 0, "lastSettingsRevision": 0}
        offered = ["realtime-v1", *capabilities]
        self.send("HELLO", **payload | {"capabilities": offered, "limits": LIMITS} | fields)

    def applied(self, state=0, settings=1):
        self.tell("STATE_APPLIED", lastAppliedRevision=state, lastSettingsRevision=settings)

    def synchronize(self, *capabilities):
        self.hello(*capabilities)
        self.expect("WELCOME")
        self.applied()
        self.expect("JOB_AVAILABLE")

    def close_code(self):
        """Fails if a frame comes first."""
        try:
            raise AssertionError(self.connection.recv(PATIENCE))
        except ConnectionClosed as closed:
            return closed.rcvd.code
