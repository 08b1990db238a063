"""Checks one printer directly and through the proxy, and words what was found."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from statistics import median

from printproxy.archive.ledger.job import DUPLEX
from printproxy.daemon.control.client import borrowed_printer, daemon_status
from printproxy.daemon.relay.dialer import REFUSAL_SECONDS
from printproxy.settings import Endpoint, ProxyConfig, Settings
from printproxy.settings.proxy import ZPL_PROFILE
from printproxy.settings.routes import ANY_ADDRESS
from printproxy.setup.sitecheck import wire
from printproxy.setup.sitecheck.finding import Observation, Verdict, milliseconds
from printproxy.setup.sitecheck.wire import CloseKind, Exchange, Patience
from printproxy.system.errors import PrintProxyError

TICKET = (
    b"\x1b@\x1ba\x01\x1bE\x01printproxy site check\x1bE\x00\n"
    b"This ticket prints twice: through\nthe proxy, then directly.\nBoth should look the same.\n"
    b"\x1ba\x00" + b"0123456789" * 6 + b"\n\x1bd\x05\x1dV\x01"
)
# The request's place in wire.STATUS_REQUESTS, the bits of its answer, and what they mean.
_TROUBLES = (
    (0, 0x08, "offline"),
    (1, 0x04, "cover open"),
    (1, 0x40, "error"),
    (3, 0x0C, "paper low"),
    (3, 0x60, "out of paper"),
)


class PrinterCheck:
    """Direct connections are made on loan from the daemon, so tills wait and nothing is lost."""

    def __init__(self, settings: Settings, route: ProxyConfig, patience: Patience) -> None:
        self._settings, self._route, self._patience = settings, route, patience
        ip, port = route.listen
        self._proxy = Endpoint("127.0.0.1" if ip == ANY_ADDRESS else ip, port)
        self._escpos = route.profile != ZPL_PROFILE
        self.direct: Exchange | None = None
        self.printing_seconds: float | None = None

    def run(self, *, with_paper: bool) -> Iterator[Observation]:
        try:
            yield from self._directly()
            if self.direct:
                yield from self._through_proxy(self.direct, with_paper=with_paper)
        except (OSError, PrintProxyError) as error:
            yield self._found("interrupted", "problem", f"the check could not finish: {error}")

    def _directly(self) -> Iterator[Observation]:
        printer, patience = self._route.printer, self._patience
        try:
            with self._loan():
                requests = wire.STATUS_REQUESTS if self._escpos else ()
                self.direct = direct = wire.exchange(printer, requests, patience)
        except OSError as error:
            others = " and ".join(wire.other_protocols(printer.ip))
            advice = f"it speaks {others}: switch on RAW printing" if others else "is it on?"
            yield self._found("RAW port", "problem", f"{printer} fails ({error}); {advice}")
            return
        first = f"; it speaks first ({direct.greeting[:16].hex(' ')})" if direct.greeting else ""
        took = milliseconds(direct.connect_seconds)
        yield self._found("RAW port", "ok", f"{printer} accepts in {took}{first}")
        yield self._judge_status(direct)
        yield self._found("closing", "ok", str(direct.ending))
        with self._loan():
            pause = wire.reconnect_seconds(printer, patience)
            second = wire.second_connection(printer, bool(direct.replies), patience)
        detail = f"accepts again {milliseconds(pause)} after a close"
        if pause > REFUSAL_SECONDS:
            detail += ": tickets wait for that, and it is seldom asked about its paper"
        yield self._found("reconnecting", "warning" if pause > REFUSAL_SECONDS else "ok", detail)
        yield self._found("second connection", "ok", str(second))

    def _judge_status(self, direct: Exchange) -> Observation:
        if not self._escpos:
            return self._found("status", "skipped", "DLE EOT is not part of ZPL")
        if not direct.replies:
            detail = "no answer to DLE EOT: it can print, but paper trouble will not be seen"
            return self._found("status", "warning", detail)
        if any(len(reply) != 1 or reply[0] & 0x93 != 0x12 for reply in direct.replies):
            return self._found("status", "warning", f"answers {_hex(direct)}, not ESC/POS status")
        troubles = [
            meaning
            for index, bits, meaning in _TROUBLES
            if index < len(direct.replies) and direct.replies[index][0] & bits
        ]
        took = milliseconds(median(direct.reply_seconds))
        detail = f"answers DLE EOT in {took}: {', '.join(troubles) or 'ready'}"
        return self._found("status", "warning" if troubles else "ok", detail)

    def _through_proxy(self, direct: Exchange, *, with_paper: bool) -> Iterator[Observation]:
        if not daemon_status(self._settings):
            hindrance = "printproxy is not running"
        elif not self._settings.allows(self._proxy.ip):
            hindrance = f"this machine may not print: add {self._proxy.ip} to ALLOWED_CLIENTS"
        else:
            hindrance = None
        if hindrance:
            yield self._found("through the proxy", "skipped", hindrance)
        elif self._settings.delivery_mode != DUPLEX:
            yield self._found("through the proxy", "skipped", "store_forward relays no replies")
        else:
            yield self._compare(direct)
        if not with_paper:
            yield self._found("paper", "skipped", "--confirm prints two tickets to compare")
        elif hindrance or not self._escpos:
            yield self._found("paper", "skipped", hindrance or "the ticket is ESC/POS")
        else:
            yield self._print_twice()

    def _compare(self, direct: Exchange) -> Observation:
        # Wait only for what is known to come: while we linger, tills wait.
        brisk = replace(self._patience, greeting=self._patience.reply if direct.greeting else 0)
        relayed = wire.exchange(self._proxy, wire.STATUS_REQUESTS[: len(direct.replies)], brisk)
        lost_fin = direct.ending is CloseKind.FIN and relayed.ending is not CloseKind.FIN
        if lost_fin or (relayed.greeting, relayed.replies) != (direct.greeting, direct.replies):
            detail = (
                f"direct: {_hex(direct)}, {direct.ending}; "
                f"through {self._proxy}: {_hex(relayed)}, {relayed.ending}"
            )
            return self._found("through the proxy", "problem", detail)
        detail = f"{self._proxy} connects; the printer gives no answers to compare"
        if direct.replies:
            detail = f"the same answers, in {milliseconds(median(relayed.reply_seconds))}"
        return self._found("through the proxy", "ok", detail)

    def _print_twice(self) -> Observation:
        # The proxy first, so that these bytes are in the archive before any reach paper.
        wire.print_ticket(self._proxy, TICKET, self._patience)
        with self._loan():
            self.printing_seconds = wire.print_ticket(self._route.printer, TICKET, self._patience)
        took = f" (one took {milliseconds(self.printing_seconds)})" if self.printing_seconds else ""
        return self._found("paper", "ok", f"two tickets were sent{took}: see that they are alike")

    def _loan(self) -> AbstractContextManager[None]:
        return borrowed_printer(self._settings, self._route.id)

    def _found(self, check: str, verdict: Verdict, detail: str) -> Observation:
        return Observation(self._route.name, check, verdict, detail)


def _hex(exchange: Exchange) -> str:
    return b"".join((exchange.greeting, *exchange.replies))[:32].hex(" ") or "nothing"
