"""What the host has told the connector, and so what the connector may do now."""

import time
from datetime import UTC, datetime, timedelta
from typing import Protocol

from printproxy.remote.jobs.journal import Journal
from printproxy.remote.qqq.connector.pacing import Changes
from printproxy.remote.qqq.wire.controls import INITIAL_STATE, Capability, DeviceDesiredState
from printproxy.remote.qqq.wire.conventions import RefusedError, Wire
from printproxy.remote.qqq.wire.realtime import DEFAULT_SETTINGS, RealtimeSettings


class HostChannel(Protocol):
    async def send(self, kind: str, payload: Wire, message_id: str | None = None) -> None:
        """Returns once the host has acknowledged it. Raises RefusedError."""


class HostState(Changes):
    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal
        self.state = INITIAL_STATE
        self.settings = DEFAULT_SETTINGS.model_copy(update={"revision": 0})
        self.capabilities: list[Capability] = []  # the optional ones that this host was offered
        self.approvals: dict[str, bool] = {}
        self.link: HostChannel | None = (
            None  # from the first synchronization until the link is lost
        )
        self.synchronized = False  # the host knows that its latest state is applied
        self.woken = False  # there may be a job to claim
        self.denial: RefusedError | None = (
            None  # a refusal of an HTTP call, which also ends the link
        )
        self.stopping = False
        self._clock = datetime.now(UTC), time.monotonic()

    async def restore(self) -> None:
        if state := await self._journal.recall("state"):
            self.state = DeviceDesiredState.parse(state)
        if settings := await self._journal.recall("settings"):
            self.settings = RealtimeSettings.parse(settings)

    async def apply(self, news: DeviceDesiredState | RealtimeSettings) -> None:
        """Store it, then use it. An older revision never replaces a newer one."""
        key = "state" if isinstance(news, DeviceDesiredState) else "settings"
        current = getattr(self, key)
        if news != current and news.revision >= current.revision:
            await self._journal.remember(key, news.wire())
            setattr(self, key, news)
            self.notify()

    def synchronize(self, link: HostChannel) -> None:
        self.link, self.synchronized = link, True
        self.notify()

    def lose_link(self) -> None:
        self.link, self.synchronized, self.denial = None, False, None
        self.notify()

    def wake(self) -> None:
        self.woken = True
        self.notify()

    def deny(self, error: RefusedError) -> None:
        self.denial = error if self.link else None
        self.notify()

    @property
    def may_claim(self) -> bool:
        return self.synchronized and self.state.dispatching and not self.stopping

    @property
    def attending(self) -> bool:
        """Whether heartbeats and inventories are wanted."""
        return self.synchronized and self.state.connected

    def set_clock(self, server_time: str) -> None:
        self._clock = datetime.fromisoformat(server_time), time.monotonic()

    def now(self) -> datetime:
        """The time by the host's clock, since a small box's own is often wrong."""
        told, when = self._clock
        return told + timedelta(seconds=time.monotonic() - when)
