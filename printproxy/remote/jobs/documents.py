"""Checks and copies of a staged document, the same for every destination."""

import dataclasses
import re
import shutil

from printproxy.remote.jobs.job import Format, JobRefusedError, RemoteJob

# A space would let a name carry further options into the command line of a CUPS filter.
_MEDIA_NAME = re.compile(r"[A-Za-z0-9._-]{1,255}")


def check(
    job: RemoteJob, formats: frozenset[Format] = frozenset(Format), printer: str = ""
) -> None:
    if job.format not in formats:
        raise JobRefusedError(f"{printer} does not take {job.format}")
    try:
        with job.document.open("rb") as document:
            start = document.read(1024)
    except OSError as error:
        raise JobRefusedError(f"cannot read the document: {error.strerror}") from error
    if not start:
        raise JobRefusedError("the document is empty")
    # Readers allow a byte order mark or a blank line first, and web applications emit them.
    if job.format is Format.PDF and not start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-"):
        raise JobRefusedError("the document is not a PDF: it does not start with %PDF-")
    if job.options.copies < 1:
        raise JobRefusedError("copies must be 1 or more")
    if job.options.media is not None and not _MEDIA_NAME.fullmatch(job.options.media):
        raise JobRefusedError("media must be 1 to 255 letters, digits, dots, dashes or underscores")


def with_copies_written_out(job: RemoteJob, max_bytes: int) -> RemoteJob:
    """The job as one copy of a document that repeats it. This blocks."""
    try:
        size = job.document.stat().st_size * job.options.copies
        if size > max_bytes:
            raise JobRefusedError(f"the job comes to {size} bytes; MAX_JOB_BYTES is {max_bytes}")
        if job.options.copies == 1:
            return job
        repeated = job.document.with_suffix(".copies")
        with job.document.open("rb") as source, repeated.open("wb") as target:
            for _ in range(job.options.copies):
                source.seek(0)
                shutil.copyfileobj(source, target)
    except OSError as error:
        raise JobRefusedError(f"cannot stage the copies: {error.strerror}") from error
    once = dataclasses.replace(job.options, copies=1)
    return dataclasses.replace(job, document=repeated, options=once)
