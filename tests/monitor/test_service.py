"""The monitor as a process, beside a real daemon, posting to a real HTTP server."""

import json
import subprocess

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from standardwebhooks import Webhook

from printproxy.monitor import webhook
from printproxy.monitor.client import current_view
from printproxy.monitor.recipients import ALERTS, recipients
from printproxy.monitor.status import site_status
from tests.programs import SCRIPTS
from tests.rig import eventually, free_port, receipt

ASK_PAPER = b"\x10\x04\x04"


def ask_paper(proxy):
    with proxy.connect() as till:
        till.sendall(ASK_PAPER)
        return till.recv(1)


@pytest.mark.long
def test_an_evening(make_proxy, printer, receiver, cleanup, monkeypatch):
    proxy = make_proxy(
        printer,
        PRINTER_NAME="Kitchen",
        ALERT_WEBHOOK_URL=receiver.url,
        RECEIPT_WEBHOOK_URL=receiver.url,
        ALERT_DELAY=0,
        PROBE_INTERVAL=0,
        BUSY_WAIT=1,
        METRICS_PORT=free_port(),
    )

    def start_monitor():
        argv = [SCRIPTS / "printproxyctl", "--config", proxy.config, "monitor"]
        log = cleanup.enter_context((proxy.home / "monitor.log").open("ab"))
        process = cleanup.enter_context(subprocess.Popen(argv, stderr=log))
        cleanup.callback(process.kill)
        eventually(lambda: current_view(proxy.settings), 60)
        return process

    def route():
        return site_status(proxy.settings, proxy.store().keyring).routes[0]

    assert (route().state, route().paper) == ("ready", "not reported")
    with monkeypatch.context() as taken_away:
        taken_away.setattr("printproxy.monitor.status.missing", list)
        (problem,) = site_status(proxy.settings, proxy.store().keyring).problems
        assert (problem.kind, route().state) == ("address_missing", "no address")
    printer.set_paper("out")
    ask_paper(proxy)
    eventually(lambda: route().health)
    status = proxy.ctl("status")
    assert status.returncode == 1
    assert "ALERT  Kitchen is out of paper. Load paper." in status.stdout
    assert "ALERT  Alerts are not being watched or sent" in status.stdout

    monitor = start_monitor()
    assert "not being watched" not in proxy.ctl("status").stdout
    eventually(lambda: receiver.accepted("alert.raised"))
    scraped = httpx.get(f"http://127.0.0.1:{proxy.settings.metrics_port}/metrics", trust_env=False)
    values = {
        (sample.name, sample.labels.get("condition")): sample.value
        for family in text_string_to_metric_families(scraped.text)
        for sample in family.samples
    }
    assert values["printproxy_condition", "paper_out"] == values["printproxy_up", None] == 1
    saved = recipients(proxy.settings, ALERTS)[0].state_file
    eventually(lambda: not json.loads(saved.read_text())["waiting"])
    monitor.kill()
    monitor.wait()

    printer.set_paper("ok")
    proxy.send(ticket := receipt("Tavolo 12"))
    eventually(lambda: ticket in printer.jobs)
    ask_paper(proxy)
    start_monitor()
    (cleared,) = eventually(lambda: receiver.accepted("alert.cleared"))
    (archived,) = eventually(lambda: receiver.accepted("receipt.archived"), 120)
    assert receiver.accepted("alert.raised") == [cleared]
    assert (archived["printer_name"], archived["text"][:9]) == ("Kitchen", "Tavolo 12")
    assert printer.streams == [ASK_PAPER, ticket, ASK_PAPER]

    checker = Webhook(webhook.signing_secret(proxy.settings))
    assert all(checker.verify(body, headers) for _, headers, body in receiver.posts)
    assert "secret-path" not in (proxy.home / "monitor.log").read_text()

    printer.power_off()
    proxy.send(b"lost\n")
    eventually(lambda: len(receiver.accepted("alert.raised")) == 3)
    assert {alert["kind"] for alert in receiver.accepted("alert.raised")[1:]} == {
        "unreachable",
        "stranded",
    }
    assert "Kitchen did not print a ticket. “lost”" in str(receiver.accepted("alert.raised"))
