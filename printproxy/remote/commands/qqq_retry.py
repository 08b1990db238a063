from typing import Annotated

import typer

from printproxy.remote.qqq.connector.operator import JobId, at_host
from printproxy.remote.qqq.terminal import say_job
from printproxy.remote.qqq.wire.conventions import new_id
from printproxy.remote.qqq.wire.jobs import DeviceRetryRequest, PrintJob


def command(
    ctx: typer.Context,
    job: JobId,
    confirm_duplicate_risk: Annotated[
        bool, typer.Option("--confirm-duplicate-risk", help="Even if it may have printed.")
    ] = False,
) -> None:
    """Queue a finished QQQ job again, as a new job."""
    request = DeviceRetryRequest(request_id=new_id(), confirm_duplicate_risk=confirm_duplicate_risk)
    say_job(
        at_host(
            ctx.obj,
            lambda host: host.call("POST", host.path("jobs", job, "retry"), PrintJob, request),
        )
    )
