"""What a person can do to a printer: redirect its tickets, check it, or have it print a test."""

import secrets

from printproxy.actions.errors import (
    IncompatiblePrinterError,
    NotRunningError,
    PrinterNotReadyError,
    RedirectLoopError,
)
from printproxy.actions.site import Site
from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.job import Job
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.listing import find_remote
from printproxy.archive.ledger.records import Fields
from printproxy.daemon.control import client
from printproxy.printers.dialects import known
from printproxy.printers.health import WORDING, Condition
from printproxy.receipts.reprinting.task import Medium, write_lines
from printproxy.settings import ProxyConfig
from printproxy.settings.routes import can_stand_in
from printproxy.system import clock
from printproxy.system.workers import Worker

WAIT_SECONDS = 3


class Printers:
    """As the daemon reports them at this moment."""

    def __init__(self, site: Site) -> None:
        if not (status := client.daemon_status(site.settings)):
            raise NotRunningError
        self._site, self._routes = site, status["routes"]

    def report(self, route: ProxyConfig) -> Fields:
        if "refusal" not in (report := self._routes.get(route.id, {})):
            raise PrinterNotReadyError(
                f"{route.name} is not running", route.archive_name, "unavailable"
            )
        return dict(report)

    def medium(self, route: ProxyConfig) -> Medium:
        report = self.report(route)
        return Medium.of(route, known.BY_NAME[report["command_set"]], report["has_narrow_head"])

    def learn_head_width(self, route: ProxyConfig) -> None:
        self._routes[route.id] = client.learn_head_width(self._site.settings, route.id) or {}

    def taking_tickets_of(self, route: ProxyConfig) -> ProxyConfig:
        redirect = self.report(route)["redirect"]
        routes = self._site.settings.proxy_configs
        return next(
            (one for one in routes if redirect and one.archive_name == redirect["to"]), route
        )

    def require_ready(self, route: ProxyConfig) -> None:
        """Its own device, wherever its tickets go."""
        report = self.report(route)
        if _stoppage(report) and report["reachable"] is not False:  # it may just have got paper
            report = client.check_printer(self._site.settings, route.id) or report
        if report["reachable"] is False:
            why, said = "unreachable", f"the printer is unreachable: {report['printer_error']}"
        elif stoppage := _stoppage(report):
            why, said = stoppage.value, f"the printer is not ready: {WORDING[stoppage]}"
        elif report["needs_profile"]:
            why, said = "needs_profile", known.NEEDS_PROFILE
        else:
            return
        raise PrinterNotReadyError(f"{route.name}: {said}", route.archive_name, why)


def redirect(site: Site, actor: Actor, printer: str, to: str) -> Fields:
    """Until `bring_home`, whatever becomes of either printer. Returns the route's report."""
    route, target = site.settings.route(printer), site.settings.route(to)
    require_compatible(route, target)
    printers = Printers(site)
    if route == target:
        raise RedirectLoopError(f"{route.name} cannot be redirected to itself: use --home")
    if (onward := printers.report(target)["redirect"]) and onward["by_hand"]:
        raise RedirectLoopError(
            f"{target.name} is itself redirected: bring it home, or choose another"
        )
    printers.require_ready(target)
    return _ask_to_redirect(site, actor, route, target.id)


def bring_home(site: Site, actor: Actor, printer: str) -> Fields:
    """End a redirect by hand. While the printer cannot print, its backup still has its tickets."""
    return _ask_to_redirect(site, actor, site.settings.route(printer), None)


def check(site: Site, actor: Actor, printer: str) -> Fields:
    """The route's report once its printer has been asked."""
    if not (report := client.check_printer(site.settings, site.settings.route(printer).id)):
        raise NotRunningError
    return report


def print_test(site: Site, actor: Actor, printer: str, wait: float = WAIT_SECONDS) -> Job | None:
    """On that very device, never on its backup. None if the ticket still waits its turn."""
    route, printers = site.settings.route(printer), Printers(site)
    printers.require_ready(route)
    now = f"{clock.now().astimezone(site.settings.calendar.zone):%Y-%m-%d %H:%M}"
    lines = ["printproxy test", *dict.fromkeys((route.name, route.id)), str(route.printer), now]
    with Worker() as worker:
        ticket = write_lines(worker, printers.medium(route), lines)
    remote_id = f"test-print {secrets.token_hex(8)}"
    return submit(site, route, ticket, remote_id, requested_by(actor), wait=wait, stays_home=True)


def submit(
    site: Site,
    route: ProxyConfig,
    ticket: bytes,
    remote_id: str,
    facts: Fields,
    *,
    wait: float = WAIT_SECONDS,
    stays_home: bool = False,
) -> Job | None:
    """None if the daemon has it, and the printer has yet to take it."""
    settings = site.settings
    try:
        return client.submit(
            settings, route.id, ticket, remote_id, wait, facts=facts, stays_home=stays_home
        )
    except client.NotSubmittedError as error:
        raise PrinterNotReadyError(
            f"{route.name}: {error}", route.archive_name, "unavailable"
        ) from None
    except client.OutcomeUnknownError:
        if remote_id in Printers(site).report(route)["remote_ids"]:
            return None
        if not (
            entry := find_remote(Layout.of(settings, route.archive_name), remote_id, site.keyring)
        ):
            raise
        return entry.job


def requested_by(actor: Actor) -> Fields:
    return {"requested_by": actor.operator, "request_reason": actor.to_fields()["reason"]}


def require_compatible(route: ProxyConfig, target: ProxyConfig) -> None:
    if not can_stand_in(target, route):
        raise IncompatiblePrinterError(
            f"{target.name} cannot print the tickets of {route.name}, since only one of them is "
            "a ZPL label printer"
        )


def _stoppage(report: Fields) -> Condition | None:
    grave = (Condition(one) for one in report["troubles"] if one != Condition.PAPER_LOW)
    return next(grave, Condition.OFFLINE if report["stalled"] else None)


def _ask_to_redirect(site: Site, actor: Actor, route: ProxyConfig, to: str | None) -> Fields:
    if not (report := client.redirect(site.settings, route.id, to, actor)):
        raise NotRunningError
    return report
