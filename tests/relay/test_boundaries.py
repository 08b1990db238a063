"""Where one job ends and the next begins, and what polling costs."""

import json
import socket
import time

import pytest

from tests.rig import POLL, READY, eventually, read_all, receipt


def poll(till, times, pause=0.05):
    for _ in range(times):
        till.sendall(POLL)
        assert till.recv(1) == READY
        time.sleep(pause)


@pytest.mark.parametrize("mode", ["hybrid", "idle_timeout"])
def test_an_idle_gap_seals_the_job_and_leaves_both_connections_open(relay, printer, mode):
    proxy = relay(printer, JOB_END_MODE=mode, IDLE_TIMEOUT=0.4, PROBE_INTERVAL=0)
    with proxy.connect() as till:
        till.sendall(receipt("One"))
        proxy.sealed(1)
        till.sendall(receipt("Two"))
    one, two = (entry.job for entry in proxy.sealed(2))
    assert (one.boundary_reason, two.boundary_reason) == ("idle_timeout", "connection_close")
    assert (one.session_id, one.part, two.part) == (two.session_id, 0, 1)
    assert printer.jobs == [receipt("One") + receipt("Two")]


def test_connection_close_mode_ignores_gaps_and_cuts(relay, printer):
    proxy = relay(printer, JOB_END_MODE="connection_close", IDLE_TIMEOUT=0.1)
    with proxy.connect() as till:
        till.sendall(receipt("One"))
        time.sleep(0.5)
        till.sendall(receipt("Two"))
    [entry] = proxy.sealed(1)
    assert entry.raw() == receipt("One") + receipt("Two") and entry.job.longest_gap_ms > 100


def test_max_job_duration_seals_without_losing_a_byte(relay, printer):
    proxy = relay(printer, MAX_JOB_DURATION=0.3)
    lines = [f"line {n}\n".encode() for n in range(20)]
    with proxy.connect() as till:
        for line in lines:
            till.sendall(line)
            time.sleep(0.06)
    eventually(lambda: b"".join(entry.raw() for entry in proxy.entries()) == b"".join(lines))
    assert proxy.entries()[0].job.boundary_reason == "max_job_duration"


def test_a_job_past_max_job_bytes_is_reset_and_kept_as_partial(relay, printer):
    proxy = relay(printer, MAX_JOB_BYTES=1000)
    proxy.send(b"x" * 1000)
    assert proxy.sealed(1)[0].job.state == "SENT_UNCONFIRMED"
    with proxy.connect() as till, pytest.raises(ConnectionResetError):
        till.sendall(b"y" * 1001)
        till.recv(1)
    entry = proxy.sealed(2)[1]
    assert (entry.job.state, entry.job.alert, entry.raw()) == ("PARTIAL", True, b"y" * 1000)


def test_polling_does_not_hold_a_receipt_open_and_makes_no_files(relay, printer):
    proxy = relay(printer, IDLE_TIMEOUT=0.3, PROBE_INTERVAL=0)
    with proxy.connect() as till:
        poll(till, 15)
        till.sendall(receipt("Tavolo 7"))
        eventually(lambda: poll(till, 1) or len(proxy.entries()) == 2)
        poll(till, 20)
    before, ticket, after = proxy.sealed(3)
    assert before.raw() == POLL * 15 and ticket.raw().startswith(receipt("Tavolo 7"))
    assert before.raw() + ticket.raw() + after.raw() == printer.jobs[0]
    assert len(list(proxy.settings.data_dir.rglob("*.raw"))) == 1
    assert [job["job_id"] for job in proxy.ctl_json("jobs")] == [ticket.job.job_id]
    assert len(proxy.ctl_json("jobs", "--all")) == 3


def test_a_connection_for_each_poll_shares_records_and_drops_none(relay, printer):
    proxy = relay(printer)
    for _ in range(60):
        with proxy.connect() as till:
            till.sendall(POLL)
            till.shutdown(socket.SHUT_WR)
            assert read_all(till) == READY
    proxy.stop()
    records = proxy.records("job")
    assert len(records) <= 4
    assert sum(1 + len(record.get("repeats", ())) for record in records) == 60
    assert not list(proxy.layout().receiving.iterdir())


def test_an_empty_connection_is_only_counted(relay, make_printer):
    proxy = relay(make_printer(greeting=b"hi"))
    with proxy.connect() as till:
        till.recv(2, socket.MSG_WAITALL)
    eventually(lambda: proxy.live()["counters"].get("empty_connections") == 1)
    proxy.stop()
    assert [record["type"] for record in proxy.records()] == ["start", "stop"]


def test_metadata_holds_the_facts_and_logs_hold_no_content(relay, printer, tmp_path):
    proxy = relay(printer, LOG_DIR=tmp_path / "log")
    proxy.send(receipt("Segreto"))
    [entry] = proxy.sealed(1)
    proxy.stop()
    metadata = json.loads(entry.path(".json").read_text())
    assert vars(entry.job).items() <= metadata.items()
    assert metadata["printer_endpoint"] == f"{printer.host}:{printer.port}"
    for log in (proxy.log, (tmp_path / "log/printproxy.log").read_text()):
        assert "job_sealed" in [json.loads(line)["event"] for line in log.splitlines()]
        assert "Segreto" not in log
    folders = (proxy.settings.data_dir, proxy.settings.spool_dir)
    assert not [path for top in folders for path in top.rglob("*") if path.stat().st_mode & 0o077]
