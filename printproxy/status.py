"""How the site is doing, put together from the daemon, the ledgers and the disk."""

from dataclasses import dataclass, field

from printproxy import clock
from printproxy.archive.job import Job, State
from printproxy.archive.keys import Keyring
from printproxy.archive.layout import Layout, all_layouts
from printproxy.archive.open_jobs import OpenJobs
from printproxy.archive.records import Fields
from printproxy.archive.storage import free_megabytes
from printproxy.archive.store import Store
from printproxy.control.client import daemon_status
from printproxy.settings import ProxyConfig, Settings

NEVER_PRINTED = (State.DUPLEX_ABORTED, State.FAILED_BEFORE_SEND)


@dataclass(frozen=True)
class Problem:
    key: str  # the same for as long as the problem lasts
    kind: str
    message: str
    printer: str | None = None  # its archive's name
    job_id: str | None = None


@dataclass(frozen=True)
class RouteStatus:
    route: ProxyConfig
    live: Fields | None  # the daemon's report, if it is running this route
    queued: int


@dataclass
class SiteStatus:
    daemon: Fields | None
    free_mb: int
    routes: list[RouteStatus] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def site_status(settings: Settings, keyring: Keyring) -> SiteStatus:
    status = SiteStatus(daemon_status(settings), free_megabytes(settings))
    problems = status.problems
    if not status.daemon:
        problems.append(
            Problem("stopped", "stopped", "printproxy is not running: nothing can print")
        )
    if status.free_mb < settings.min_free_disk_mb:
        message = f"the disk has {status.free_mb} MB free: text and PDF copies are paused"
        problems.append(Problem("low_disk", "low_disk", message))

    configured = {route.archive_name: route for route in settings.proxy_configs}
    for name in dict.fromkeys([*configured, *(layout.name for layout in all_layouts(settings))]):
        unsettled = OpenJobs(Store(Layout.of(settings, name), keyring)).refresh()
        unsettled.save()
        label = settings.printer_label(name)
        if route := configured.get(name):
            live = status.daemon["routes"].get(route.id) if status.daemon else None
            status.routes.append(RouteStatus(route, live, len(unsettled.queue)))
            problems += _route_problems(route, live) if status.daemon else []
        elif unsettled.queue:
            message = f"{len(unsettled.queue)} jobs wait for {name}, which is no longer configured"
            problems.append(Problem(f"orphaned_queue:{name}", "orphaned_queue", message, name))
        problems += [_ticket_problem(name, label, job) for job in unsettled.alerts]
    return status


def _route_problems(route: ProxyConfig, live: Fields | None) -> list[Problem]:
    live = live or {"failure": "it was added after the service started; restart it"}
    found = {}
    if failure := live.get("failure"):
        found["route_failed"] = f"the route is down: {failure}"
    if live.get("reachable") is False:
        since = clock.local(live["reachable_since"])
        found["unreachable"] = (
            f"{route.printer} is unreachable since {since} ({live['printer_error']})"
        )
    if fault := live.get("storage_fault"):
        found["storage"] = f"jobs cannot be stored ({fault}), so tills are refused"
    if delay := live.get("archive_delay"):
        found["archive_delayed"] = f"jobs are waiting in the spool: {delay}"
    name = route.archive_name
    return [
        Problem(f"{kind}:{name}", kind, f"{route.name}: {message}", name)
        for kind, message in found.items()
    ]


def _ticket_problem(name: str, label: str, job: Job) -> Problem:
    stranded = job.state in NEVER_PRINTED or job.forwarded_bytes == 0
    kind, verdict = ("stranded", "was not") if stranded else ("uncertain", "may not have been")
    message = (
        f"{label}: job {job.job_id} of {clock.local(job.started_at)} {verdict} printed "
        f"({job.state}, {job.error or job.boundary_reason})"
    )
    return Problem(f"ticket:{job.job_id}", kind, message, name, job.job_id)
