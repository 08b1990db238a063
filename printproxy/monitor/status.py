"""How the site is doing, put together from the daemon, the ledgers and the disk."""

from dataclasses import dataclass, field

from printproxy.archive.ledger.job import DUPLEX, Job, State
from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.ledger.layout import Layout, all_layouts
from printproxy.archive.ledger.open_jobs import OpenJobs
from printproxy.archive.ledger.outline import Outline
from printproxy.archive.ledger.records import Fields
from printproxy.archive.ledger.store import Store
from printproxy.archive.ledger.timeline import Timeline
from printproxy.archive.storage import free_megabytes
from printproxy.archive.upkeep import verdict
from printproxy.archive.upkeep.space import Forecast, forecast
from printproxy.daemon.control.client import daemon_status
from printproxy.monitor.archive_problems import archive_problems, clock_problems
from printproxy.monitor.problem import Problem
from printproxy.printers.dialects import known
from printproxy.printers.health import WORDING, Condition
from printproxy.settings import ProxyConfig, Settings
from printproxy.system.addresses import missing
from printproxy.system.ages import ago, duration
from printproxy.system.errors import PrintProxyError

NEVER_PRINTED = (State.DUPLEX_ABORTED, State.FAILED_BEFORE_SEND)
WAITING_ALERT_SECONDS, GATEWAY_SILENT_SECONDS = 20, 60


@dataclass(frozen=True)
class RouteStatus:
    route: ProxyConfig
    live: Fields | None  # the daemon's report, if it is running this route
    queued: int
    has_address: bool = True

    @property
    def health(self) -> dict[str, Fields]:
        """What the printer has said since it was last switched on, by condition."""
        return dict((self.live or {}).get("health", {}))

    @property
    def troubles(self) -> list[Condition]:
        """Gravest first."""
        return [Condition(name) for name in (self.live or {}).get("troubles", ())]

    @property
    def waiting(self) -> int:
        """Tickets that the printer has yet to take, whether or not they are in the ledger."""
        return max(self.queued, int((self.live or {}).get("waiting", 0)))

    @property
    def is_stuck(self) -> bool:
        live = self.live or {}
        in_printer_for = live.get("not_reading_for", 0) if live.get("in_printer") else 0
        return bool(max(live.get("longest_wait", 0), in_printer_for) >= WAITING_ALERT_SECONDS)

    @property
    def state(self) -> str:
        if not self.live or "failure" in self.live:
            return "stopped"
        if not self.has_address:
            return "no address"
        if self.live["reachable"] is False:
            return "unreachable"
        if not self.live["listening"]:
            return "refusing"
        if grave := [each for each in self.troubles if each is not Condition.PAPER_LOW]:
            return WORDING[grave[0]]
        if self.is_stuck:
            return "tickets waiting"
        if self.live["stalled"]:
            return "not reading"
        return "printing" if self.live["delivering"] else "ready"

    @property
    def paper(self) -> str:
        out, low = (self.health.get(each) for each in (Condition.PAPER_OUT, Condition.PAPER_LOW))
        if out and out["present"]:
            return f"out ({ago(out['age'])})"
        if low and low["present"]:
            return f"low ({ago(low['age'])})"
        return f"ok ({ago(out['age'])})" if out else "not reported"

    def to_fields(self) -> Fields:
        route = self.route
        return {
            "route": route.id,
            "name": route.name,
            "listen": str(route.listen),
            "printer": str(route.printer),
            "archive": route.archive_name,
            "state": self.state,
            "paper": self.paper,
            "health": self.health,
            "queued": self.queued,
            **(self.live or {}),
            "waiting": self.waiting,
        }


@dataclass
class SiteStatus:
    daemon: Fields | None
    free_mb: int
    space: Forecast
    verified: verdict.Verdict | None
    routes: list[RouteStatus] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def site_status(
    settings: Settings, keyring: Keyring, outlines: dict[str, Outline] | None = None
) -> SiteStatus:
    """Whoever asks often keeps `outlines`, so that each ledger is read only once."""
    outlines = {} if outlines is None else outlines
    try:
        daemon, absence = daemon_status(settings), "`sudo printproxy-install` names the fault"
    except PrintProxyError as silence:
        daemon, absence = None, str(silence)
    status = SiteStatus(
        daemon, free_megabytes(settings), forecast(settings), verdict.latest(settings)
    )
    problems = status.problems
    if not daemon:
        problems.append(Problem.of("stopped", detail=absence))
    elif trouble := _epos_trouble(settings, daemon):
        problems.append(Problem.of("epos", detail=trouble))

    configured = {route.archive_name: route for route in settings.proxy_configs}
    absent = missing(route.listen.ip for route in configured.values())
    tickets, undated = [], []
    for name in dict.fromkeys([*configured, *(layout.name for layout in all_layouts(settings))]):
        layout = Layout.of(settings, name)
        unsettled = OpenJobs(Store(layout, keyring)).refresh()
        unsettled.save()
        label, queued = settings.printer_label(name), len(unsettled.queue)
        if route := configured.get(name):
            live = daemon["routes"].get(route.id) if daemon else None
            status.routes.append(RouteStatus(route, live, queued, route.listen.ip not in absent))
            problems += _route_problems(settings, status.routes[-1]) if daemon else []
        stranded = [
            job
            for job in unsettled.queue
            if not route or (settings.delivery_mode == DUPLEX and job.delivery_mode != DUPLEX)
        ]
        if stranded:
            why = "DELIVERY_MODE is not store_forward" if route else "it is no longer configured"
            count = len(stranded)
            problems.append(Problem.of("orphaned_queue", name, name=label, count=count, detail=why))
        if name not in outlines:
            outlines[name] = Outline(layout, keyring)
        timeline = Timeline(outlines[name].refresh())
        undated += timeline.unknown()
        for job in unsettled.alerts:
            at, is_erased = timeline.of_job(job).at, bool(outlines[name].erasures(job.job_id))
            tickets.append(
                _ticket_problem(name, job, {"name": label, "at": at, "is_erased": is_erased})
            )
    problems += archive_problems(settings, status.space, status.verified)
    problems += clock_problems(undated) + tickets
    return status


def _epos_trouble(settings: Settings, daemon: Fields) -> str:
    has_epos = not all(route.is_zpl for route in settings.proxy_configs)
    if not (settings.enable_epos and has_epos and (gateway := daemon.get("gateway"))):
        return ""
    if gateway["silent_for"] >= GATEWAY_SILENT_SECONDS:
        return "the gateway is not running: see `systemctl status printproxy-gateway`"
    return str(gateway["troubles"])


def _route_problems(settings: Settings, status: RouteStatus) -> list[Problem]:
    route = status.route
    live = status.live or {
        "failure": "it was added after the service started; run `sudo printproxy-install`"
    }
    found: dict[str, Fields] = {}
    if failure := live.get("failure"):
        found["route_failed"] = {"detail": failure}
    if not status.has_address:
        detail = "see `systemctl status printproxy-network`"
        found["address_missing"] = {"address": route.listen.ip, "detail": detail}
    if redirect := live.get("redirect"):
        found["redirected"] = {
            "backup": settings.printer_label(redirect["to"]),
            "at": redirect["since"],
            "operator": redirect["operator"] if redirect["by_hand"] else None,
            "count": live["left_behind"],
        }
    if live.get("reachable") is False:
        found["unreachable"] = {
            "at": live["reachable_since"],
            "count": 0 if redirect else status.waiting,
            "hold_seconds": settings.busy_wait if settings.delivery_mode == DUPLEX else None,
            "detail": f"{route.printer} is unreachable: {live['printer_error']}",
        }
    elif status.is_stuck:
        is_stopped = live["not_reading_for"] or set(live["troubles"]) - {Condition.PAPER_LOW}
        found["waiting"] = {
            "count": live["waiting"] + live["in_printer"],
            "is_behind_till": not is_stopped,
            "detail": f"for up to {duration(max(live['longest_wait'], live['not_reading_for']))}",
        }
    for condition in status.troubles:
        reading = status.health[condition]
        details = [reading["detail"], f"reported {ago(reading['age'])}"]
        detail = ", ".join(filter(None, details))
        found[condition.value] = {"detail": detail}
    if address := live.get("turned_away"):
        detail = "it is in neither ALLOWED_NETWORKS nor ALLOWED_CLIENTS"
        found["not_allowed"] = {"address": address, "detail": detail}
    if live.get("needs_profile") and _is_written_for(settings, route):
        found["needs_profile"] = {"detail": known.NEEDS_PROFILE}
    if fault := live.get("storage_fault"):
        found["storage"] = {"detail": f"{route.name}: {fault}"}
    if delay := live.get("archive_delay"):
        found["archive_delayed"] = {"detail": delay}
    return [
        Problem.of(kind, route.archive_name, name=route.name, **facts)
        for kind, facts in found.items()
    ]


def _is_written_for(settings: Settings, route: ProxyConfig) -> bool:
    """By the proxy itself, with nobody there to read a refusal."""
    is_backup = any(one.backup_id == route.id for one in settings.proxy_configs)
    return is_backup or settings.enable_epos


def _ticket_problem(archive: str, job: Job, facts: Fields) -> Problem:
    is_stranded = job.state in NEVER_PRINTED or job.forwarded_bytes == 0
    detail = f"job {job.job_id}: {job.state}, {job.error or job.boundary_reason}"
    kind = "stranded" if is_stranded else "uncertain"
    about = archive, job.job_id, facts["at"]
    return Problem(f"ticket:{job.job_id}", kind, {**facts, "detail": detail}, *about)
