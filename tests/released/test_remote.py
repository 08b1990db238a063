"""Both ends of remote printing remember what the released ones did, and print nothing twice."""

import json
import sqlite3
import subprocess
from contextlib import closing

import httpx
import pytest

from tests.programs import SCRIPTS
from tests.released.unpacked import is_listening, stop
from tests.rig import eventually

HOST, CONTROLLER = "127.91.49.20:8631", "127.91.49.21:8632"
PRINTED, QUEUED = "180c690d-edc8-4aae-b650-a100a0365711", "2c9f7f67-36aa-4291-81c5-751515f98354"
ORDER_41 = {
    "state": "OK",
    "printer": "proxy-001",
    "message": "the printer took job fca6e51779edf677",
}


def remote_json(*arguments):
    argv = [SCRIPTS / "printproxy-remote", *arguments, "--json"]
    return json.loads(subprocess.run(argv, stdout=subprocess.PIPE, timeout=60, check=True).stdout)


@pytest.fixture
def running_shop(printers, shop):
    """The daemon runs, so that a job which was submitted again would reach the printer."""
    shop.overrides["MIN_FREE_DISK_MB"] = str(2**40)  # pauses rendering, which saves the OCR's time
    shop.start()
    return shop


@pytest.fixture
def start_host(running_shop, stored, cleanup):
    """Returns a function that serves a state folder, and gives an admin's client for it."""

    def start(state):
        # A session lasts a year, and the stored one has to work for as long as this test does.
        with closing(sqlite3.connect(state / "host.sqlite3")) as database, database:
            database.execute("UPDATE sessions SET expires_at = '2126-01-01T00:00:00.000000Z'")
        token = stored / "admin.token"
        options = ("--listen", HOST, "--state", state, "--admin-token-file", token)
        running_shop.launch("printproxy-remote", "qqq-host", *options)
        eventually(lambda: is_listening(HOST))
        headers = {"Authorization": f"Bearer {token.read_text().strip()}"}
        client = httpx.Client(base_url=f"http://{HOST}", headers=headers, trust_env=False)
        return cleanup.enter_context(client)

    return start


def job_at(host, job_id):
    return host.get(f"/printing/v1/admin/jobs/{job_id}").raise_for_status().json()


def test_the_qqq_host_has_its_user_printer_and_jobs(start_host, running_shop, printers, stored):
    host = start_host(stored / "host")
    admin = ("--host", f"http://{HOST}", "--admin-token-file", stored / "admin.token")
    (device,) = remote_json("qqq-host-printers", *admin)
    (printer,) = device["printers"]
    assert (device["deviceName"], printer["name"], printer["enabled"]) == (
        "Front desk",
        "Kitchen",
        True,
    )
    jobs = [
        (job["jobId"], job["title"], job["status"]) for job in remote_json("qqq-host-jobs", *admin)
    ]
    assert jobs == [(QUEUED, "order-43.pdf", "QUEUED"), (PRINTED, "order-42.pdf", "SPOOLED")]
    assert host.post("/qqq/v1/manageSession", auth=("shop", "a test password")).status_code == 200

    running_shop.launch("printproxy-remote", "qqq-connector")
    eventually(lambda: job_at(host, QUEUED)["status"] == "SPOOLED")
    assert len(printers["Kitchen"].jobs) == 1
    remote_ids = [job["remote_id"] for job in running_shop.ctl_json("jobs")]
    assert remote_ids.count(f"qqq/b05fa67e84e2/{QUEUED}") == 1


def test_a_qqq_job_that_is_offered_again_is_not_printed(start_host, running_shop, printers, stored):
    host = start_host(stored / "host-backup")
    assert job_at(host, PRINTED)["status"] == "QUEUED"
    running_shop.launch("printproxy-remote", "qqq-connector")
    eventually(lambda: job_at(host, PRINTED)["status"] == "SPOOLED")
    assert job_at(host, PRINTED)["message"] == "the printer took job ba8e43fed70365d4"
    assert printers["Kitchen"].jobs == []


def test_the_controller_has_its_result(stored):
    result = remote_json("control-result", "order-41", "--state", stored / "controller")
    assert result.items() >= ORDER_41.items()


def test_a_grpc_request_that_is_sent_again_is_not_printed(running_shop, printers, stored):
    state = ("--state", stored / "controller")
    # The controller keeps the shop's token but loses the request, or it would answer by itself.
    with closing(sqlite3.connect(stored / "controller/controller.sqlite3")) as database, database:
        database.execute("DELETE FROM requests")
    options = ("--listen", CONTROLLER, "--plaintext")
    running_shop.launch("printproxy-remote", "control-controller", *state, *options)
    eventually(lambda: is_listening(CONTROLLER))
    agent = running_shop.launch("printproxy-remote", "control-agent")
    eventually(lambda: remote_json("control-printers", *state))

    request = ("trattoria", stored / "order-41.pdf", "--request-id", "order-41")
    assert remote_json("control-print", *request, *state).items() >= ORDER_41.items()
    stop(agent)
    assert printers["Kitchen"].jobs == []
