"""The monitor as a process, beside a real daemon, posting to a real HTTP server."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from standardwebhooks import Webhook

from printproxy.monitor import webhook
from printproxy.monitor.alerts import Alerts
from printproxy.monitor.client import current_view, webhook_problems
from printproxy.monitor.status import Problem, site_status
from tests.programs import SCRIPTS
from tests.rig import eventually, free_port, receipt

ASK_PAPER = b"\x10\x04\x04"


class Receiver(ThreadingHTTPServer):
    """Answers with each of `refusals` first, and keeps every request."""

    def __init__(self):
        self.refusals, self.posts = [], []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(request):
                body = request.rfile.read(int(request.headers["content-length"]))
                status = self.refusals.pop(0) if self.refusals else 204
                self.posts.append((status, dict(request.headers), body))
                request.send_response(status)
                request.end_headers()

            def log_message(*_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/secret-path"

    def accepted(self, kind):
        events = (json.loads(body) for status, _, body in list(self.posts) if status == 204)
        return [event["data"] for event in events if event["type"] == kind]


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def ask_paper(proxy):
    with proxy.connect() as till:
        till.sendall(ASK_PAPER)
        return till.recv(1)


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
    assert "ALERT  Kitchen: out of paper, reported just now" in status.stdout
    assert "ALERT  no webhook is being sent" in status.stdout

    monitor = start_monitor()
    assert webhook_problems(proxy.settings) == []
    eventually(lambda: receiver.accepted("alert.raised"))
    scraped = httpx.get(f"http://127.0.0.1:{proxy.settings.metrics_port}/metrics", trust_env=False)
    values = {
        (sample.name, sample.labels.get("condition")): sample.value
        for family in text_string_to_metric_families(scraped.text)
        for sample in family.samples
    }
    assert values["printproxy_condition", "paper_out"] == values["printproxy_up", None] == 1
    saved = proxy.settings.spool_dir / "monitor/alerts.json"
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


def test_a_refused_event_is_sent_again_and_is_itself_a_problem(receiver, tmp_path, monkeypatch):
    book = Alerts(tmp_path / "alerts.json", delay=0)
    book.update([Problem.of("first", ""), Problem.of("second", "")], 0, lambda _: False)
    sender, problems = webhook.Sender("ALERT_WEBHOOK_URL", receiver.url, "whsec_c2VjcmV0"), []
    monkeypatch.setattr(webhook, "sleep", lambda _: problems.append(sender.problem))
    receiver.refusals = [500, 302, 404]
    sender.drain(book)
    assert [alert["kind"] for alert in receiver.accepted("alert.raised")] == ["first", "second"]
    assert len({(headers["webhook-id"], body) for _, headers, body in receiver.posts[:4]}) == 1
    assert problems[:2] == [None, None]
    assert "it answered 404" in problems[2].message
    assert sender.problem is None
