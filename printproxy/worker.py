"""The process behind `system.workers`. It answers requests on standard input, which is a socket."""

import math
import os
import resource
import select
import signal
import socket
import threading
from contextlib import suppress
from pathlib import Path

from printproxy.system.errors import PrintProxyError
from printproxy.system.rpc import Channel, Message
from printproxy.system.startup import load

MEMORY_BYTES, NICENESS, GRACE_SECONDS = 1 << 30, 10, 5
# Each takes a request and returns its answer. They are loaded on first use, as some need extras.
TASKS = {
    "render": "printproxy.receipts.rendering.in_worker:render_job",
    "split": "printproxy.receipts.store.in_worker:split_job",
    "draw": "printproxy.receipts.store.in_worker:draw_receipts",
    "translate": "printproxy.gateway.epos.in_worker:translate_request",
    "extract": "printproxy.receipts.store.in_worker:extract_receipts",
    "compose": "printproxy.receipts.reprinting.in_worker:compose",
    "correct": "printproxy.receipts.store.in_worker:make_correction",
    "rasterise": "printproxy.remote.destinations.raster_worker:rasterise_pdf",
}


def main() -> None:
    with suppress(ConnectionError), Channel(socket.socket(fileno=os.dup(0))) as caller:
        threading.Thread(target=_end_with_caller, daemon=True).start()
        _confine(in_idle_time=caller.receive().fields["in_idle_time"])
        load("renderers.job")  # a broken installation must not fail job after job
        caller.send({})
        while True:
            caller.send(*_attempt(caller.receive()))


def _attempt(request: Message) -> Message:
    signal.alarm(math.ceil(request.fields["seconds"]) + GRACE_SECONDS)
    try:
        answer: Message = load(TASKS[request.fields["command"]])(request)
        return answer
    except PrintProxyError as refusal:
        return Message({"error": str(refusal)}, [])
    except MemoryError:
        return Message({"error": "it needs too much memory"}, [])
    except Exception as error:  # its message could quote a receipt
        return Message({"error": f"the worker failed: {type(error).__name__}"}, [])
    finally:
        signal.alarm(0)


def _confine(*, in_idle_time: bool) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ["OMP_THREAD_LIMIT"] = "1"
    with suppress(OSError):  # some containers forbid these
        os.nice(NICENESS)
        if in_idle_time:
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        Path("/proc/self/oom_score_adj").write_text("1000")


def _end_with_caller() -> None:
    """Even in the middle of a task, and with any Tesseract that it has started."""
    hang_up = select.poll()
    hang_up.register(0, select.POLLRDHUP)
    hang_up.poll()
    if os.getpgrp() == os.getpid() and not os.environ.get("INVOCATION_ID"):
        os.killpg(0, signal.SIGKILL)
    os._exit(0)  # systemd ends the rest, and would report a kill as a failure


if __name__ == "__main__":
    main()
