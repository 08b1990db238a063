"""One rendering process, seen from its parent: started when needed, killed when in doubt.

A pool library would share locks with its workers. These run at idle priority, and one that is
starved while it holds such a lock keeps the daemon from stopping.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from printproxy.sidecar.worker import Result, Task

KILL_SECONDS, TASKS_PER_PROCESS, LOOK_SECONDS = 120, 2000, 0.2


class WorkerProcess:
    def __init__(self) -> None:
        self.interrupted = False  # set from another thread, to give up the task in hand
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._tasks = 0

    def run(self, task: Task) -> Result:
        """Raises OSError for trouble that is not this task's fault."""
        error = "the rendering process died"
        for _ in range(2):  # it may have been killed from outside
            pipe = self._ready()
            try:
                pipe.send(task)
                answer = self._receive(pipe)
            except (EOFError, ConnectionError):
                self.close()
                continue
            except TimeoutError:
                self.close()
                error = f"rendering took more than {KILL_SECONDS} s"
                break
            if isinstance(answer, OSError):
                raise answer
            assert isinstance(answer, Result)
            return answer
        return Result(task.carry, "failed", [error])

    def close(self) -> None:
        if self._running:
            (process, pipe), self._running = self._running, None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with its Tesseract
            pipe.close()
            process.wait()

    def _ready(self) -> Connection:
        self._tasks += 1
        if self._running and self._tasks <= TASKS_PER_PROCESS:
            return self._running[1]
        self.close()
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "printproxy.sidecar"],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env={k: v for k, v in os.environ.items() if k != "CREDENTIALS_DIRECTORY"},
                process_group=0,
            )
        self._running, self._tasks = (process, ours), 1
        try:
            self._receive(ours)
        except (EOFError, OSError):
            self.close()
            raise ChildProcessError("the rendering process does not start") from None
        return ours

    def _receive(self, pipe: Connection) -> object:
        deadline = time.monotonic() + KILL_SECONDS
        while not pipe.poll(min(LOOK_SECONDS, KILL_SECONDS)):
            if self.interrupted:
                raise InterruptedError("rendering has stopped")
            if time.monotonic() > deadline:
                raise TimeoutError
        return pipe.recv()
