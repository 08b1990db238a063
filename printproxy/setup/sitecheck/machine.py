"""Checks of the machine itself: its disk and its clock."""

import statistics
import tempfile
import time

from printproxy.archive.storage import (
    check_storage,
    file_system_of,
    free_megabytes,
    nearest_existing,
)
from printproxy.settings import Settings
from printproxy.setup.network.programs import ProgramError, run
from printproxy.setup.sitecheck.finding import Observation, milliseconds
from printproxy.system import disk
from printproxy.system.errors import ConfigError

SUBJECT = "this machine"
FLUSHES, RECEIPT_BYTES = 50, 2048
# Tills commonly give a status request half a second, and it waits for one flush.
SLOW_FLUSH_SECONDS, TOO_SLOW_FLUSH_SECONDS = 0.05, 0.25


def check_disk(settings: Settings) -> Observation:
    try:
        check_storage(settings)
    except ConfigError as error:
        return Observation(SUBJECT, "storage", "problem", str(error))
    free = free_megabytes(settings)
    detail = f"{file_system_of(settings.data_dir)}, {free:,} MB free"
    if free < settings.min_free_disk_mb:
        return Observation(SUBJECT, "storage", "warning", f"{detail}, under MIN_FREE_DISK_MB")
    return Observation(SUBJECT, "storage", "ok", detail)


def time_flushes(settings: Settings) -> list[float]:
    timings = []
    with tempfile.TemporaryFile(dir=nearest_existing(settings.spool_dir)) as file:
        for number in range(FLUSHES):
            started = time.monotonic()
            disk.write(file.fileno(), b"x" * RECEIPT_BYTES, number * RECEIPT_BYTES)
            disk.flush(file.fileno())
            timings.append(time.monotonic() - started)
    return timings


def judge_flushes(timings: list[float]) -> Observation:
    typical = statistics.median(timings)
    detail = f"median {milliseconds(typical)}, slowest {milliseconds(max(timings))}"
    if typical < SLOW_FLUSH_SECONDS:
        return Observation(SUBJECT, "disk flush", "ok", detail)
    detail += "; every ticket and status request waits this long, so use an SSD"
    too_slow = typical >= TOO_SLOW_FLUSH_SECONDS
    return Observation(SUBJECT, "disk flush", "problem" if too_slow else "warning", detail)


def check_clock() -> Observation:
    try:
        state = run("timedatectl", "show", "--value", "--property=NTPSynchronized").strip()
    except ProgramError:
        return Observation(
            SUBJECT, "clock", "skipped", "timedatectl does not answer on this machine"
        )
    if state == "yes":
        return Observation(SUBJECT, "clock", "ok", "synchronised with a time server")
    advice = "not synchronised, so archived times may be wrong: run timedatectl set-ntp true"
    return Observation(SUBJECT, "clock", "warning", advice)
