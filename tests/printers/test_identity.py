"""A printer keeps its history, route id and queue, whatever happens to its addresses."""

import csv
import io
import json
import zipfile

import pytest

from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.store import Store
from printproxy.remote.destinations.configured import exposed_printers
from printproxy.system.errors import ConfigError
from tests.archiving import archive_job
from tests.proof.shop import ctl, said
from tests.rig import eventually, free_port, receipt

NAMES = {"PRINTER_NAME": ["Kitchen", "Bar"], "rendering": False}


def move(proxy, *printers, **keys):
    proxy.stop()
    proxy.configure(PRINTER_PORT=[printer.port for printer in printers], **keys)
    proxy.start()


def print_on(proxy, title, route=0):
    count = len(proxy.entries(route))
    proxy.send(receipt(title), route)
    return proxy.sealed(count + 1, route)[-1]


def titles(proxy, printer):
    found = json.loads(
        said(ctl("--config", proxy.config, "search", "--printer", printer, "--json"))
    )
    return [hit["text"].splitlines()[0] for hit in found][::-1]


def exported(proxy, printer):
    (path := proxy.home / "export.zip").unlink(missing_ok=True)
    said(ctl("--config", proxy.config, "export", "--printer", printer, "-o", path))
    with zipfile.ZipFile(path) as archive:
        rows = csv.DictReader(io.StringIO(archive.read("index.csv").decode("utf-8-sig")))
        return [(row["printer"], row["first_line"]) for row in rows]


@pytest.mark.parametrize("name", ["Kitchen", ""], ids=["by name", "by the tills' address"])
def test_a_new_device_goes_on_with_the_printers_history(make_proxy, make_printer, name):
    old, new = make_printer(), make_printer()
    proxy = make_proxy(old, PRINTER_NAME=name, rendering=False)
    before = print_on(proxy, "Before")
    move(proxy, new)
    after, label = print_on(proxy, "After"), name or "proxy-001"
    assert before.layout == after.layout and new.jobs == [receipt("After")]
    devices = [f"127.0.0.1:{printer.port}" for printer in (old, new)]
    assert [entry.job.printer_endpoint for entry in (before, after)] == devices
    assert titles(proxy, label) == ["Before", "After"]
    assert exported(proxy, label) == [(label, "Before"), (label, "After")]
    move(proxy, new)
    [change] = proxy.records("printer")
    assert [change["was"]["device"], change["identity"]["device"]] == devices
    assert not proxy.findings()


def test_swapping_two_devices_moves_no_history(make_proxy, make_printer):
    first, second = make_printer(), make_printer()
    proxy = make_proxy(first, second, **NAMES)
    print_on(proxy, "Pasta", 0), print_on(proxy, "Spritz", 1)
    move(proxy, second, first)
    print_on(proxy, "Pizza", 0)
    assert second.jobs == [receipt("Spritz"), receipt("Pizza")]
    assert exported(proxy, "kitchen") == [("Kitchen", "Pasta"), ("Kitchen", "Pizza")]
    assert exported(proxy, "Bar") == [("Bar", "Spritz")]


def test_a_queue_reaches_the_replacement_and_says_so(make_proxy, make_printer):
    dead, new = make_printer(), make_printer()
    dead.power_off()
    proxy = make_proxy(dead, DELIVERY_MODE="store_forward", rendering=False)
    print_on(proxy, "Queued")
    move(proxy, new)
    eventually(lambda: proxy.entries()[0].job.state == "SENT_UNCONFIRMED")
    assert new.jobs == [receipt("Queued")] and proxy.alerts() == []
    assert proxy.entries()[0].job.printer_endpoint == f"127.0.0.1:{new.port}"


def test_a_route_id_never_comes_to_mean_another_printer(make_proxy, make_printer):
    kitchen, bar, pizza = (make_printer() for _ in range(3))
    proxy = make_proxy(kitchen, bar, REMOTE_PRINTERS="proxy-001", **NAMES)
    print_on(proxy, "Pasta", 0), print_on(proxy, "Spritz", 1)
    proxy.stop()
    bars_port = proxy.keys["LISTEN_PORT"][1]
    only = {"LISTEN_IP": "127.0.0.1", "PRINTER_IP": "127.0.0.1", "LISTEN_PORT": bars_port}
    proxy.configure(**only, PRINTER_PORT=bar.port, PRINTER_NAME="Bar")
    with pytest.raises(ConfigError, match=r"'proxy-001' is not a .* proxy-002 \(Bar\)"):
        exposed_printers(proxy.settings)
    proxy.configure(REMOTE_PRINTERS="bar")
    assert list(exposed_printers(proxy.settings).destinations) == ["proxy-002"]
    assert titles(proxy, "Kitchen") == titles(proxy, "proxy-001") == ["Pasta"]

    both = {"LISTEN_IP": ["127.0.0.1"] * 2, "PRINTER_IP": ["127.0.0.1"] * 2}
    proxy.configure(**both, LISTEN_PORT=[free_port(), bars_port], PRINTER_NAME="Pizza,Bar")
    proxy.configure(PRINTER_PORT=[pizza.port, bar.port])
    assert [route.id for route in proxy.settings.proxy_configs] == ["proxy-003", "proxy-002"]


def test_a_new_printer_on_anothers_former_device_gets_an_archive_of_its_own(
    make_proxy, make_printer
):
    first, second = make_printer(), make_printer()
    proxy = make_proxy(first, PRINTER_NAME="Kitchen", rendering=False)
    print_on(proxy, "Pasta")
    both = {"LISTEN_IP": ["127.0.0.1"] * 2, "PRINTER_IP": ["127.0.0.1"] * 2}
    ports = [*proxy.keys["LISTEN_PORT"], free_port()]
    move(proxy, second, first, **both, LISTEN_PORT=ports, PRINTER_NAME="Kitchen,Bar")
    assert print_on(proxy, "Spritz", 1).layout.name == f"127.0.0.1_{first.port}-2"
    assert (titles(proxy, "Kitchen"), titles(proxy, "Bar")) == (["Pasta"], ["Spritz"])
    assert not proxy.findings()


def test_an_archive_that_was_split_is_joined_with_no_ledger_rewritten(make_proxy, printer):
    proxy = make_proxy(printer, PRINTER_NAME="Kitchen", rendering=False)
    old = Store(Layout.of(proxy.settings, "127.0.0.9"), proxy.store().keyring)
    archive_job(old, receipt("Last year"))
    print_on(proxy, "Today")
    ledger = old.layout.ledger.read_bytes()
    assert titles(proxy, "Kitchen") == ["Today"] and "127.0.0.9" in proxy.ctl("join").stdout
    assert proxy.ctl("join", "Kitchen", "--into", "127.0.0.9").returncode == 2
    assert proxy.ctl("join", "127.0.0.9", "--into", "kitchen", "--reason", "moved").returncode == 0
    assert exported(proxy, "Kitchen") == [("Kitchen", "Last year"), ("Kitchen", "Today")]
    assert old.layout.ledger.read_bytes().startswith(ledger) and not proxy.findings()
    assert proxy.ctl("join", "127.0.0.9", "--undo").returncode == 0
    assert titles(proxy, "Kitchen") == ["Today"]
