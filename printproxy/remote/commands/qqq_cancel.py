import typer

from printproxy.remote.qqq.connector.operator import JobId, at_host
from printproxy.remote.qqq.wire.conventions import Empty


def command(ctx: typer.Context, job: JobId) -> None:
    """Cancel a job that still waits at the QQQ host."""
    at_host(ctx.obj, lambda host: host.tell("POST", host.path("jobs", job, "cancel"), Empty()))
    print("Cancelled.")
