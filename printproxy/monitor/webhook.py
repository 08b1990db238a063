"""Posts events, signed as the Standard Webhooks specification says, until each is accepted."""

import base64
import json
from datetime import UTC, datetime
from time import sleep
from typing import Protocol

import httpx
import structlog
from standardwebhooks import Webhook

from printproxy import VERSION
from printproxy.archive.ledger.records import Fields
from printproxy.monitor.status import Problem
from printproxy.settings import Settings
from printproxy.system import state_file
from printproxy.system.backoff import Backoff

ANSWER_SECONDS, FAILURES_BEFORE_ALERT = 15, 3
BACKOFF = Backoff(0.5, 60, jitter=0.3)
log = structlog.get_logger()


class Source(Protocol):
    def next_event(self) -> tuple[str, Fields] | None:
        """The same id until it is delivered."""

    def delivered(self, event_id: str) -> None: ...


def signing_secret(settings: Settings) -> str:
    secret = state_file.secret(settings.spool_dir / "monitor" / "webhook.secret")
    return f"whsec_{base64.b64encode(secret).decode()}"


class Sender:
    """`name` is the key that holds the URL. The URL is often a secret, and is never shown."""

    def __init__(self, name: str, url: str, secret: str) -> None:
        self.name, self._url, self._signer = name, url, Webhook(secret)
        self._client = httpx.Client(
            timeout=ANSWER_SECONDS, headers={"User-Agent": f"printproxy/{VERSION}"}
        )
        self._failures, self._error = 0, ""

    @property
    def problem(self) -> Problem | None:
        if self._failures < FAILURES_BEFORE_ALERT:
            return None
        message = f"{self.name} is not taking events ({self._error}); they are kept and sent again"
        return Problem(f"webhook:{self.name}", "webhook", message)

    def drain(self, source: Source) -> None:
        """In order: nothing overtakes an event that failed, and nothing is skipped."""
        while waiting := source.next_event():
            if error := self.post(*waiting):
                self._failures, self._error = self._failures + 1, error
                log.warning("webhook_failed", key=self.name, error=error, tries=self._failures)
                sleep(BACKOFF.after(self._failures))
            else:
                self._failures = 0
                source.delivered(waiting[0])

    def post(self, event_id: str, event: Fields) -> str | None:
        """Returns what went wrong."""
        body, now = json.dumps(event), datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(event_id, now, body),
        }
        try:
            # Streamed, so that an answer of any length costs nothing.
            with self._client.stream("POST", self._url, content=body, headers=headers) as answer:
                return None if answer.is_success else f"it answered {answer.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            return f"{type(error).__name__}: {error}".rstrip(": ")
