"""Answers `monitor.client`, for those that may not have the key."""

import io
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO, Any, cast

from printproxy.actions.export import export
from printproxy.actions.site import Site
from printproxy.archive.ledger.follower import events_at
from printproxy.archive.ledger.layout import all_layouts
from printproxy.archive.printers import identified
from printproxy.archive.proof import signing
from printproxy.monitor.client import EXPORT_SECONDS, socket_path
from printproxy.receipts.store.store import ReceiptStore
from printproxy.system import disk, rpc
from printproxy.system.errors import PrintProxyError
from printproxy.system.period import Period
from printproxy.system.rpc import Channel, Json, Message

EXPORTS_AT_ONCE, CHUNK_BYTES = 2, 1 << 20


class MonitorServer:
    def __init__(self, site: Site, receipts: ReceiptStore, view: Callable[[], Json]) -> None:
        self._site, self._receipts, self._view = site, receipts, view
        self._exports = threading.Semaphore(EXPORTS_AT_ONCE)

    def serving(self) -> AbstractContextManager[None]:
        commands: dict[str, rpc.Handler] = {
            "view": lambda *_: self._view(),
            "vouch": self._vouch,
            "public_key": self._public_key,
            "export": self._export,
            "update_receipts": self._update_receipts,
        }
        disk.ensure_folder((path := socket_path(self._site.settings)).parent)
        return rpc.serving(path, commands, patience=EXPORT_SECONDS)

    def _vouch(self, caller: Channel, request: Message) -> Json:
        layouts = {layout.name: layout for layout in all_layouts(self._site.settings)}
        layout, places = layouts[request.fields["archive"]], request.fields["records"]
        signed = events_at(layout, self._site.keyring, (offset for offset, _ in places))
        return {"authentic": [[event.offset, event.hash] for event in signed] == places}

    def _public_key(self, caller: Channel, request: Message) -> Json:
        return {"pem": signing.pem(signing.lineage(self._site.keyring)[-1])}

    def _update_receipts(self, caller: Channel, request: Message) -> Json:
        return {"share": self._receipts.catch_up_briefly()}

    def _export(self, caller: Channel, request: Message) -> Json:
        if not self._exports.acquire(blocking=False):
            raise PrintProxyError("other exports are being made: try again when they are done")
        try:
            # Archives may have been joined since the monitor started.
            site = Site(identified(self._site.settings), self._site.keyring)
            wanted, out = request.fields["archives"], _Chunks(caller)
            layouts = [layout for layout in site.layouts() if not wanted or layout.name in wanted]
            export(site, layouts, Period(*request.fields["period"]), cast(IO[bytes], out))
            out.send_held()
            return {"done": True}
        finally:
            self._exports.release()


class _Chunks(io.RawIOBase):
    """Holds back the first megabyte, so that a small export fails before its download starts."""

    def __init__(self, caller: Channel) -> None:
        self._caller, self._held = caller, bytearray()

    def write(self, data: Any) -> int:
        self._held += data
        if len(self._held) >= CHUNK_BYTES:
            self.send_held()
        return len(data)

    def send_held(self) -> None:
        self._caller.send({}, [bytes(self._held)])
        self._held.clear()
