"""Settling tickets: clearing an alert, sending a job again, or taking it out of the queue."""

from collections.abc import Iterable

from printproxy.actions.site import Site
from printproxy.archive.ledger import queue
from printproxy.archive.ledger.changes import record_change
from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.job import STORE_FORWARD, Job, State
from printproxy.archive.ledger.open_jobs import OpenJobs
from printproxy.system.errors import PrintProxyError


def ack(site: Site, actor: Actor, jobs: Iterable[str] | None) -> int:
    """Clear the alerts on these jobs, or with None on all. Returns how many there were."""
    wanted, count = {site.find(job).job.job_id for job in jobs or ()}, 0
    for store in map(site.store, site.layouts()):
        for job in OpenJobs(store).refresh().alerts:
            if jobs is None or job.job_id in wanted:
                with store.committing() as commit:
                    record_change(commit, "ack", job, {"alert": False}, **actor.to_fields())
                count += 1
    return count


def retry(site: Site, actor: Actor, job: str, *, confirm_unknown: bool = False) -> Job:
    entry, settings = site.find(job), site.settings
    routes = [route.archive_name for route in settings.proxy_configs]
    is_served = settings.delivery_mode == STORE_FORWARD and entry.layout.name in routes
    if entry.job.delivery_mode == STORE_FORWARD and not is_served:
        raise PrintProxyError("its printer is not configured in store_forward mode any more")
    store = site.store(entry.layout)
    return queue.retry(store, entry.job.job_id, actor, confirm_unknown=confirm_unknown)


def retry_all_safe(site: Site, actor: Actor) -> list[Job]:
    """Every waiting job that failed before any byte was sent."""
    return [
        queue.retry(store, job.job_id, actor, confirm_unknown=False)
        for store in map(site.store, site.layouts())
        for job in queue.backlog(store)
        if job.state is State.FAILED_BEFORE_SEND
    ]


def cancel(site: Site, actor: Actor, job: str) -> Job:
    entry = site.find(job)
    queue.cancel(site.store(entry.layout), entry.job.job_id, actor)
    return entry.job
