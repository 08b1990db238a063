"""The monitor's process. It holds the key. Each chore has a thread, so none waits on another."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial

import structlog

from printproxy.actions.site import Site
from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.ledger.records import Fields
from printproxy.monitor.alerts import Alerts, is_in_doubt
from printproxy.monitor.checks import Checks, HalfPace
from printproxy.monitor.metrics import serve_metrics
from printproxy.monitor.receipt_events import ReceiptEvents
from printproxy.monitor.server import MonitorServer
from printproxy.monitor.status import Problem, SiteStatus, site_status
from printproxy.monitor.webhook import Sender, Source, signing_secret
from printproxy.receipts.store.store import ReceiptStore
from printproxy.settings import Settings
from printproxy.system import disk
from printproxy.system.errors import PrintProxyError
from printproxy.system.locks import only_instance
from printproxy.system.systemd_notify import notify

LOOK_SECONDS, SEND_SECONDS, CHECK_SECONDS, INDEX_SECONDS, RETRY_SECONDS = 1, 0.5, 2, 60, 30
log = structlog.get_logger()


class Monitor:
    def __init__(self, settings: Settings, keyring: Keyring) -> None:
        self._settings, self._keyring = settings, keyring
        self._folder = settings.spool_dir / "monitor"
        self._senders: list[Sender] = []
        self._alerts: Alerts | None = None
        self._view: Fields = {}

    def run(self) -> None:
        """Until it is interrupted. Nothing needs winding up: all its state survives a kill."""
        settings, receipts = self._settings, ReceiptStore(self._settings)
        with ExitStack() as held:
            # Not the folder itself, which is locked while a secret is made in it.
            disk.ensure_folder(running := self._folder / "running")
            held.enter_context(only_instance(running, "a monitor is already running for this site"))
            self._start_webhooks()
            self._look()
            receipts.make_folder()  # the console's unit mounts it
            _repeat("receipts", INDEX_SECONDS, lambda: receipts.catch_up(HalfPace()))
            if settings.verify_interval:
                _repeat("verify", CHECK_SECONDS, Checks(settings, self._keyring).run_if_due)
            if settings.metrics_port:
                serve_metrics(settings, settings.metrics_port, lambda: self._view)
            server = MonitorServer(Site(settings, self._keyring), receipts, lambda: self._view)
            held.enter_context(server.serving())
            log.info("monitoring", webhooks=[sender.name for sender in self._senders])
            notify("READY=1")
            while True:
                time.sleep(LOOK_SECONDS)
                self._look()
                notify("WATCHDOG=1")

    def _start_webhooks(self) -> None:
        settings = self._settings
        if url := settings.alert_webhook_url:
            self._alerts = Alerts(self._folder / "alerts.json", settings.alert_delay)
            self._keep_sending("ALERT_WEBHOOK_URL", url, self._alerts)
        if url := settings.receipt_webhook_url:
            events = ReceiptEvents(self._folder / "receipts.json", settings, self._keyring)
            self._keep_sending("RECEIPT_WEBHOOK_URL", url, events)

    def _keep_sending(self, name: str, url: str, source: Source) -> None:
        self._senders.append(sender := Sender(name, url, signing_secret(self._settings)))
        _repeat(name, SEND_SECONDS, partial(sender.drain, source))

    def _look(self) -> None:
        status: SiteStatus | None = None
        try:
            status = site_status(self._settings, self._keyring)
            problems = status.problems
        except (OSError, PrintProxyError) as error:
            problems = [Problem.of("monitor", f"the site cannot be watched: {error}")]
        problems += filter(None, (sender.problem for sender in self._senders))
        self._view = {
            "running": bool(status.daemon) if status else None,
            "free_mb": status and status.free_mb,
            "verified": status and status.verified and asdict(status.verified),
            "routes": [route.to_fields() for route in status.routes] if status else [],
            "problems": [asdict(problem) for problem in problems],
        }
        if self._alerts:
            # That this very webhook was down is no news once it is up again.
            news = (each for each in problems if each.key != "webhook:ALERT_WEBHOOK_URL")
            self._alerts.update(news, time.monotonic(), partial(is_in_doubt, status))


def _repeat(name: str, pause: float, chore: Callable[[], object]) -> None:
    def loop() -> None:
        while True:
            try:
                chore()
            except Exception:
                log.exception("chore_failed", chore=name)
                time.sleep(RETRY_SECONDS)
            time.sleep(pause)

    threading.Thread(target=loop, name=name, daemon=True).start()
