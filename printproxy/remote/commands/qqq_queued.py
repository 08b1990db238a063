import typer

from printproxy.remote.qqq.connector.operator import at_host
from printproxy.remote.qqq.terminal import say_jobs
from printproxy.remote.qqq.wire.jobs import QueuedJobs
from printproxy.system.commandline import AsJson


def command(ctx: typer.Context, as_json: AsJson = False) -> None:
    """List the oldest 50 jobs that wait at the QQQ host for this site."""
    queued = at_host(
        ctx.obj, lambda host: host.call("GET", host.path("jobs", "queued"), QueuedJobs)
    )
    say_jobs(queued.jobs, as_json)
