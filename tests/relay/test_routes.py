"""Several printers at once, and the daemon's start and stop."""

import asyncio
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from printproxy.daemon import service, supervisor
from printproxy.daemon.relay.relay import Relay
from printproxy.system.backoff import Backoff
from printproxy.system.errors import PrintProxyError
from tests.rig import POLL, READY, Proxy, eventually, receipt


def test_one_dead_printer_disturbs_no_other(relay, make_printer):
    proxy = relay(*(printers := [make_printer() for _ in range(3)]), PROBE_INTERVAL=0.2)
    eventually(lambda: printers[1].connections > 2)
    printers[1].power_off()
    eventually(lambda: not proxy.live(1)["listening"])
    for route in (0, 2):
        proxy.send(receipt(route), route)
        assert [entry.raw() for entry in proxy.sealed(1, route)] == [receipt(route)]
    assert [route["state"] for route in proxy.ctl_json("status")][1] == "unreachable"


def test_start_up_is_all_or_nothing(relay, make_printer):
    proxy = relay(make_printer(), make_printer(), start=False)
    with socket.create_server(proxy.address(1)):
        assert proxy.launch().wait(60) == 1
    assert (
        f"proxy-002 cannot listen on LISTEN_IP=127.0.0.1, LISTEN_PORT={proxy.address(1).port}"
        in proxy.log
    )
    assert "Traceback" not in proxy.log
    with pytest.raises(ConnectionRefusedError):
        proxy.connect(0)


def test_reordering_the_lists_moves_nothing(relay, make_printer):
    proxy = relay(bar := make_printer(), kitchen := make_printer())
    proxy.send(receipt("Before"), 0)
    folder = proxy.sealed(1, 0)[0].layout.data
    proxy.stop()
    listening = proxy.keys["LISTEN_PORT"]
    proxy.configure(LISTEN_PORT=listening[::-1], PRINTER_PORT=[kitchen.port, bar.port])
    proxy.start().send(receipt("After"), 1)
    assert [entry.raw() for entry in proxy.sealed(2, 1)] == [receipt("Before"), receipt("After")]
    assert proxy.layout(1).data == folder and folder.name == f"127.0.0.1_{bar.port}"
    assert not proxy.findings()


def test_a_second_daemon_on_the_same_folders_is_refused(relay, printer, tmp_path):
    proxy = relay(printer)
    shared = {key: proxy.keys[key] for key in ("DATA_DIR", "SPOOL_DIR", "HMAC_KEY_FILE")}
    second = Proxy(tmp_path / "second", printer, **shared)
    assert second.launch().wait(60) == 1
    assert "another printproxy is already using DATA_DIR" in second.log
    proxy.send(receipt("Unharmed"))
    assert proxy.sealed(1)[0].job.state == "SENT_UNCONFIRMED"


def test_a_stop_under_load_loses_no_ticket_that_a_till_believes_printed(relay, printer):
    proxy, believed = relay(printer, MAX_CONCURRENT_CLIENTS=4, SHUTDOWN_GRACE_SECONDS=0.5), []

    def print_until_refused():
        with suppress(OSError):
            for n in range(3000):
                proxy.send(job := receipt(n))
                believed.append(job)
                time.sleep(0.002)

    (till := threading.Thread(target=print_until_refused)).start()
    eventually(lambda: len(believed) > 30)
    proxy.stop()
    till.join()
    assert proxy.records()[-1]["type"] == "stop"
    proxy.start()
    eventually(lambda: printer.jobs == believed, 120)
    assert proxy.alerts() == []


def test_a_stop_lets_an_open_receipt_finish(relay, printer):
    proxy = relay(printer, IDLE_TIMEOUT=1.5)
    with proxy.connect() as till:
        till.sendall(b"first half\n" + POLL)
        assert till.recv(1) == READY
        proxy.process.terminate()
        eventually(lambda: "stopping" in proxy.log)
        till.sendall(b"second half\n\x1dV\0")
        assert proxy.process.wait(30) == 0
    [entry] = proxy.entries()
    assert entry.job.state == "SENT_UNCONFIRMED" and entry.raw().endswith(b"half\n\x1dV\0")


def test_a_stop_past_its_grace_keeps_the_whole_tickets_that_wait(relay, make_printer):
    printer = make_printer(buffer_bytes=2048)
    proxy = relay(printer, SHUTDOWN_GRACE_SECONDS=0.3, MAX_CONCURRENT_CLIENTS=2)
    printer.set_paper("out")
    for job in (jobs := [receipt("Stuck", rows=1000), *(receipt(n) for n in range(4))]):
        proxy.send(job)
    with proxy.connect() as unfinished:
        unfinished.sendall(b"half a receipt\n")
        eventually(lambda: proxy.live()["delivering"] and proxy.live()["waiting"] == 6)
        proxy.stop()
    states = {entry.raw(): (entry.job.state, entry.job.alert) for entry in proxy.entries()}
    assert states == {
        jobs[0]: ("UNKNOWN_PRINT_STATE", True),
        **dict.fromkeys(jobs[1:], ("QUEUED", False)),
        b"half a receipt\n": ("DUPLEX_ABORTED", True),
    }
    proxy.start()
    printer.set_paper("ok")
    eventually(lambda: printer.paper.endswith(b"".join(jobs[1:])))
    assert b"half a receipt" not in printer.paper


def test_a_stalled_printer_keeps_every_door_open_for_as_long_as_a_stop_waits(relay, make_printer):
    stalled, other = make_printer(buffer_bytes=2048), make_printer()
    proxy = relay(stalled, other, SHUTDOWN_GRACE_SECONDS=600)
    stalled.set_paper("out")
    proxy.send(stuck := receipt("Stuck", rows=1000))
    eventually(lambda: proxy.live()["delivering"])
    proxy.process.terminate()
    eventually(lambda: "stopping" in proxy.log)
    time.sleep(0.5)
    proxy.send(receipt("Other"), 1)
    eventually(lambda: other.jobs == [receipt("Other")])
    stalled.set_paper("ok")
    assert proxy.process.wait(30) == 0
    eventually(lambda: stalled.jobs == [stuck])


def test_systemd_hears_ready_and_the_watchdog_and_nothing_heavy_is_loaded(make_proxy, printer):
    proxy = make_proxy(printer, start=False)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0printproxy-test-{printer.port}")
        systemd.settimeout(60)
        extra = {"NOTIFY_SOCKET": f"@printproxy-test-{printer.port}", "WATCHDOG_USEC": "400000"}
        proxy.launch(env=os.environ | extra)
        assert systemd.recv(99) == b"READY=1"
        proxy.send(receipt("Ready"))
        assert {systemd.recv(99) for _ in range(3)} == {b"WATCHDOG=1"}
    proxy.rendered(1)
    loaded = Path(f"/proc/{proxy.process.pid}/maps").read_text()
    assert "uvloop" in loaded
    assert not [name for name in ("PIL", "zxing", "grpc", "pdfium") if name in loaded]


async def test_a_failed_route_restarts_alone_and_the_last_failure_is_fatal(
    relay, make_printer, monkeypatch
):
    proxy = relay(make_printer(), second := make_printer(), start=False)
    proxy.settings.spool_dir.mkdir()
    doomed, healthy_run = {"proxy-002"}, Relay.run

    async def run(self):
        probing = asyncio.create_task(healthy_run(self))
        while self._context.route.id not in doomed:
            await asyncio.sleep(0.01)
        probing.cancel()
        raise RuntimeError("a bug")

    monkeypatch.setattr(Relay, "run", run)
    monkeypatch.setattr(supervisor, "BACKOFF", Backoff(0.1, 60))
    routes = supervisor.MultiProxyService(proxy.settings, service.check(proxy.settings), print)
    first, running = routes.running["proxy-001"], asyncio.create_task(routes.run())

    await asyncio.to_thread(eventually, lambda: routes._failures)
    doomed.clear()
    await asyncio.to_thread(eventually, lambda: routes.report()["proxy-002"].get("listening"))
    proxy.send(receipt("Again"), 1)
    await asyncio.to_thread(eventually, lambda: second.jobs == [receipt("Again")])
    assert routes.running["proxy-001"] is first

    doomed.update(["proxy-001", "proxy-002"])
    with pytest.raises(PrintProxyError, match="every route has failed: a bug"):
        await running
