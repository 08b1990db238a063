import socket

import pytest

from printproxy.settings import Settings
from printproxy.setup.network import arp, firewall, keeper
from printproxy.setup.network.keeper import Keeper
from printproxy.system.addresses import missing
from tests.network.lan import Lan
from tests.rig import eventually

OWN = "192.0.2.10/24"


def settings(listen="192.0.2.31,192.0.2.32", **keys):
    keys = {"allowed_networks": "192.0.2.0/24"} | keys
    return Settings(listen_ip=listen, printer_ip="192.0.2.21,192.0.2.22", **keys)


@pytest.fixture
def lan(monkeypatch):
    monkeypatch.setattr(arp, "PROBE_SECONDS", 0.05)
    with Lan() as lan:
        yield lan


@pytest.fixture
def box(lan):
    with lan.host("box", "192.0.2.10").inside() as box:
        yield box


def started(settings):
    (running := Keeper(settings)).start()
    running.mend()
    return running


def test_addresses_come_back_once_the_network_manager_has_restored_its_own(box):
    running = started(settings())
    assert box.addresses == {OWN, "192.0.2.31/32", "192.0.2.32/32"}
    box.run("ip address flush dev eth0")
    running.mend()
    assert box.addresses == set()
    assert missing(["192.0.2.31", "127.0.0.1"]) == ["192.0.2.31"]
    assert "no connected interface" in running.troubles[0]
    box.run(f"ip address add {OWN} dev eth0")
    running.mend()
    assert (box.addresses, running.troubles) == ({OWN, "192.0.2.31/32", "192.0.2.32/32"}, [])
    assert "src 192.0.2.10" in box.run("ip route get 192.0.2.21")


def test_an_address_in_use_is_left_alone_until_it_is_free(lan, box):
    phone = lan.host("phone", "192.0.2.31")
    running = started(settings())
    assert box.addresses == {OWN, "192.0.2.32/32"}
    assert running.troubles == [f"192.0.2.31 is in use by the device {phone.mac}, so was not added"]
    lan.cable(phone, plugged=False)
    running.mend()
    assert "192.0.2.31/32" in box.addresses


def test_a_later_rival_is_reported_and_the_address_kept(lan, box, monkeypatch):
    monkeypatch.setattr(keeper, "RECHECK_SECONDS", 0)
    running = started(settings())
    assert running.troubles == []
    phone = lan.host("phone", "192.0.2.32")
    running.mend()
    assert running.troubles == [f"192.0.2.32 is also used by the device {phone.mac}"]
    assert "192.0.2.32/32" in box.addresses


def test_a_till_that_remembers_another_device_is_corrected(lan, box):
    till = lan.host("till", "192.0.2.50")
    till.run("ip neighbour add 192.0.2.31 lladdr 02:00:00:00:00:01 dev eth0 nud stale")
    started(settings())
    eventually(lambda: box.mac in till.run("ip neighbour show 192.0.2.31"))


def test_only_its_own_addresses_are_ever_removed(box):
    box.run("ip address add 192.0.2.31/32 dev eth0")
    started(settings())
    started(settings("192.0.2.33,192.0.2.10"))
    assert box.addresses == {OWN, "192.0.2.31/32", "192.0.2.33/32"}
    box.run("ip address delete 192.0.2.33/32 dev eth0")
    box.run("ip address add 192.0.2.33/32 dev eth0")  # now an administrator's
    started(settings("192.0.2.33,192.0.2.34"))
    keeper.release()
    assert box.addresses == {OWN, "192.0.2.31/32", "192.0.2.33/32"}


def test_the_firewall_mirrors_the_allow_list_and_touches_nothing_else(lan, box):
    till, guest = lan.host("till", "192.0.2.50"), lan.host("guest", "192.0.2.200")
    allowed = {"allowed_networks": "192.0.2.0/29", "allowed_clients": "192.0.2.50,192.0.2.3"}
    running = started(settings(enable_firewall=True, **allowed))

    def connects(host, port):
        with host.inside(), socket.socket() as client:
            client.settimeout(10)
            return client.connect_ex(("192.0.2.31", port)) == 0

    with socket.create_server(("192.0.2.31", 9100)), socket.create_server(("192.0.2.31", 2222)):
        assert connects(till, 9100) and connects(guest, 2222) and not connects(guest, 9100)
        box.run("nft flush ruleset")
        box.run("nft add table ip theirs")
        running.mend()
        assert not connects(guest, 9100)
        started(settings(**allowed))
        assert connects(guest, 9100) and not firewall.present()
    assert box.run("nft list tables") == "table ip theirs\n"
