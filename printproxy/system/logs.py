"""structlog, as JSON or readable on a terminal. Logs hold no receipt content."""

import atexit
import logging
import queue
import sys
from contextlib import suppress
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler
from pathlib import Path

import structlog
from structlog.typing import Processor

LOG_FILE_BYTES, LOG_FILES, WAITING_LINES = 5 << 20, 4, 10_000


class _NeverWaits(QueueHandler):
    """A stuck journal or disk costs log lines, never a print."""

    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)

    def prepare(self, record: logging.LogRecord) -> logging.LogRecord:
        return record


def configure_logs(folder: Path | None = None, name: str = "printproxy") -> None:
    context: list[Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    as_json = structlog.processors.JSONRenderer()

    def formatted(handler: logging.Handler, renderer: Processor) -> logging.Handler:
        handler.setFormatter(
            structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=context)
        )
        return handler

    readable = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    handlers = [formatted(logging.StreamHandler(), readable if sys.stderr.isatty() else as_json)]
    if folder:
        with suppress(OSError):  # a full disk is no reason not to start
            folder.mkdir(0o700, parents=True, exist_ok=True)
        file = RotatingFileHandler(
            folder / f"{name}.log", maxBytes=LOG_FILE_BYTES, backupCount=LOG_FILES, delay=True
        )
        handlers.append(formatted(file, as_json))

    lines: queue.Queue[logging.LogRecord] = queue.Queue(WAITING_LINES)
    logging.raiseExceptions = False
    logging.basicConfig(handlers=[_NeverWaits(lines)], level=logging.INFO, force=True)
    listener = QueueListener(lines, *handlers)
    listener.start()
    atexit.register(listener.stop)
    structlog.configure(
        processors=[*context, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
