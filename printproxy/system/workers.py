"""A process that parses other people's bytes for us: started when needed, ended when in doubt.

It is given bytes, never paths, and answers in JSON. Once installed, systemd starts it for each
connection to WORKER_SOCKET, as a user with no access to the site. Otherwise it is a child process.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from printproxy.system.errors import PrintProxyError
from printproxy.system.rpc import Attachment, Channel, Json, Message, RefusalError

SOCKET_VARIABLE, WORKER_SOCKET = "PRINTPROXY_WORKER_SOCKET", Path("/run/printproxy-worker.sock")
START_SECONDS, TASK_SECONDS, TASKS_PER_PROCESS = 120, 120, 2000
IDLE_PATIENCE = 5  # a worker that runs in idle time may have to wait for the processor
# All that it learns of our environment, which may hold secrets.
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "TZ", "TMPDIR", "PYTHONPATH", "TESSDATA_PREFIX", "HOME")


class TaskFailedError(PrintProxyError):
    """This input made the worker refuse, crash or hang. Other inputs may still work."""


class Worker:
    """Threads that share it take turns."""

    def __init__(self, *, in_idle_time: bool = False) -> None:
        self._in_idle_time, self._turn = in_idle_time, threading.RLock()
        self._channel: Channel | None = None
        self._running = ExitStack()
        self._tasks, self._is_interrupted = 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def ask(
        self, request: Json, attached: Sequence[Attachment] = (), seconds: float | None = None
    ) -> Message:
        """Raises TaskFailedError, or OSError for trouble that is not this task's fault."""
        seconds = seconds or TASK_SECONDS * (IDLE_PATIENCE if self._in_idle_time else 1)
        with self._turn:
            for _ in range(2):  # it may have been killed from outside
                channel = self._ready()
                channel.sock.settimeout(seconds)
                try:
                    return channel.ask({**request, "seconds": seconds}, attached)
                except RefusalError as refusal:
                    raise TaskFailedError(str(refusal)) from None
                except TimeoutError:
                    self.close()
                    raise TaskFailedError(f"it took more than {seconds:g} s") from None
                except ConnectionError:
                    self.close()
        self._raise_if_interrupted()
        raise TaskFailedError("the worker process died")

    def interrupt(self) -> None:
        """From another thread: the task in hand, and any later one, raises InterruptedError."""
        self._is_interrupted = True
        if channel := self._channel:
            with suppress(OSError):
                channel.sock.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """A later task starts another process."""
        with self._turn:
            self._channel = None
            self._running.close()

    def _ready(self) -> Channel:
        self._raise_if_interrupted()
        self._tasks += 1
        if self._channel and self._tasks <= TASKS_PER_PROCESS:
            return self._channel
        self.close()
        try:
            channel = self._channel = self._running.enter_context(self._start())
            self._raise_if_interrupted()
            channel.sock.settimeout(START_SECONDS)
            channel.ask({"command": "start", "in_idle_time": self._in_idle_time})
        except (OSError, RefusalError) as error:
            self.close()
            self._raise_if_interrupted()
            raise ChildProcessError(f"a worker process does not start: {error}") from None
        self._tasks = 1
        return channel

    def _start(self) -> Channel:
        if path := os.environ.get(SOCKET_VARIABLE):
            return Channel.to(Path(path), START_SECONDS)
        ours, theirs = socket.socketpair()
        with theirs, ExitStack() as on_failure:
            on_failure.enter_context(ours)
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "printproxy.worker"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
                process_group=0,
            )
            on_failure.pop_all()
        self._running.callback(_kill, process)
        return Channel(ours)

    def _raise_if_interrupted(self) -> None:
        if self._is_interrupted:
            raise InterruptedError("the worker was told to stop")


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)  # with its Tesseract
    process.wait()
