"""A till, the proxy and three printers, each in its own network namespace."""

import random
import socket
import subprocess
from types import SimpleNamespace

import pytest

from emulator.personality import Personality
from emulator.printer import Printer
from tests.network.lan import Lan
from tests.programs import need
from tests.rig import POLL, READY, eventually, read_all, receipt

VIRTUAL = ["192.0.2.31", "192.0.2.32", "192.0.2.33"]
HABITS = [
    Personality(),
    Personality(second_connection="refuse"),
    Personality(buffer_bytes=2048),
]


@pytest.fixture
def site(cleanup, make_proxy):
    lan = cleanup.enter_context(Lan())
    box, till = lan.host("box", "192.0.2.10"), lan.host("till", "192.0.2.50")
    hosts, printers = [], []
    for n, habits in enumerate(HABITS, 1):
        hosts.append(lan.host(f"printer{n}", f"192.0.2.2{n}"))
        with hosts[-1].inside():
            printers.append(cleanup.enter_context(Printer(habits, f"192.0.2.2{n}", 9100)))
    keys = {"LISTEN_IP": VIRTUAL, "LISTEN_PORT": 9100, "ALLOWED_NETWORKS": "192.0.2.48/28"}
    with box.inside():
        proxy = make_proxy(*printers, rendering=False, start=False, ENABLE_FIREWALL=True, **keys)
        command = [need("printproxyctl"), "--config", proxy.config, "keep-network"]
        keeper = cleanup.enter_context(subprocess.Popen(command))
        cleanup.callback(keeper.terminate)
        proxy.start()
    eventually(lambda: len(box.addresses) == 4)
    with till.inside():
        yield SimpleNamespace(
            lan=lan, box=box, hosts=hosts, printers=printers, proxy=proxy, keeper=keeper
        )


def connect(route):
    return socket.create_connection((VIRTUAL[route], 9100), timeout=60)


def test_packet_loss_and_pulled_cables_print_nothing_twice_and_leave_nothing_unarchived(site):
    sent = [[], [], []]

    def ticket(route, rows=10):
        sent[route].append(receipt(f"route {route}, ticket {len(sent[route])}", rows))
        return sent[route][-1]

    def all_printed():
        eventually(lambda: [printer.jobs for printer in site.printers] == sent, 90)

    with connect(0) as till:
        till.sendall(POLL)
        assert till.recv(1) == READY

    site.lan.lose_every(13)
    sizes = random.Random(1)
    for route in [0, 1, 2] * 2:
        with connect(route) as till:
            till.sendall(ticket(route, sizes.randrange(5, 200)))
        all_printed()
    assert site.lan.stop_losing() >= 3

    for route, unplugged in ((2, site.hosts[2]), (0, site.box)):
        with connect(route) as till:
            whole = ticket(route, 400)
            till.sendall(whole[:100])
            eventually(lambda: site.printers[route].jobs[-1] == whole[:100])  # noqa: B023
            site.lan.cable(unplugged, plugged=False)
            till.sendall(whole[100:])
            till.shutdown(socket.SHUT_WR)
            if unplugged is site.box:  # as a network manager does when the link drops
                site.box.run("ip address flush dev eth0")
                site.lan.cable(unplugged, plugged=True)
                site.box.run("ip address add 192.0.2.10/24 dev eth0")
            else:
                eventually(lambda: site.proxy.live(2)["delivering"])
                assert site.printers[2].jobs[-1] == whole[:100]
                site.lan.cable(unplugged, plugged=True)
            assert read_all(till) == b""
        all_printed()

    # The printer is unplugged in mid-ticket, and has forgotten the connection when it is back.
    with connect(1) as till:
        whole = ticket(1, 400)
        till.sendall(whole[:100])
        eventually(lambda: site.printers[1].jobs[-1] == whole[:100])
        site.lan.cable(site.hosts[1], plugged=False)
        till.sendall(whole[100:])
        eventually(lambda: site.proxy.live(1)["delivering"])
        site.printers[1].reset_connection()
        site.lan.cable(site.hosts[1], plugged=True)
        with pytest.raises(ConnectionResetError):
            read_all(till)
    with connect(1) as till:
        till.sendall(last := ticket(1))
    eventually(lambda: site.printers[1].jobs[-1] == last)

    site.proxy.stop()
    archived = [site.proxy.entries(route) for route in range(3)]
    for entries, tickets, polls in zip(archived, sent, [POLL, b"", b""], strict=True):
        assert b"".join(entry.raw() for entry in entries) == polls + b"".join(tickets)
    sent[1][-2] = whole[:100]
    assert [printer.jobs for printer in site.printers] == sent
    alerts = [entry.job for entries in archived for entry in entries if entry.job.alert]
    assert [(job.state, job.printer_endpoint) for job in alerts] == [
        ("UNKNOWN_PRINT_STATE", "192.0.2.22:9100")
    ]
    assert site.proxy.findings() == []

    site.keeper.terminate()
    assert site.keeper.wait() == 0
    assert (site.box.addresses, site.box.run("nft list tables")) == ({"192.0.2.10/24"}, "")
