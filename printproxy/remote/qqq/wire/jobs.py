"""Jobs, their events, and the requests that create them."""

from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.wire.conventions import Closed, Id, Name, Wire
from printproxy.remote.qqq.wire.printers import PrinterMediaSelection, Sha256

Millimetres = Annotated[float, Field(gt=0, le=2000)]


class JobStatus(StrEnum):
    """In the order of a job's life."""

    QUEUED = "QUEUED"
    CLAIMED = "CLAIMED"
    RECEIVED = "RECEIVED"
    SUBMITTING = "SUBMITTING"
    SPOOLED = "SPOOLED"
    SPOOLER_COMPLETED = "SPOOLER_COMPLETED"
    FAILED = "FAILED"
    OUTCOME_UNKNOWN = "OUTCOME_UNKNOWN"


SETTLED = {
    JobStatus.SPOOLED,
    JobStatus.SPOOLER_COMPLETED,
    JobStatus.FAILED,
    JobStatus.OUTCOME_UNKNOWN,
}


class TestPrintProfile(StrEnum):
    LETTER = "LETTER"
    A4 = "A4"
    LABEL_4X6_203 = "LABEL_4X6_203"
    LABEL_4X6_300 = "LABEL_4X6_300"
    LABEL_4X6_600 = "LABEL_4X6_600"
    LABEL_4X2_203 = "LABEL_4X2_203"
    LABEL_4X2_300 = "LABEL_4X2_300"
    LABEL_4X2_600 = "LABEL_4X2_600"
    LABEL_4X1_203 = "LABEL_4X1_203"
    LABEL_4X1_300 = "LABEL_4X1_300"
    LABEL_4X1_600 = "LABEL_4X1_600"


class PrintOptions(Wire):
    copies: int = Field(default=1, ge=1, le=32767)
    scale: Literal["ACTUAL_SIZE", "FIT"] = "ACTUAL_SIZE"
    paper_width_mm: Millimetres | None = None
    paper_height_mm: Millimetres | None = None
    media_profile: PrinterMediaSelection | None = None

    @model_validator(mode="after")
    def _one_way_to_name_the_paper(self) -> Self:
        if (self.paper_width_mm is None) != (self.paper_height_mm is None):
            raise ValueError("give both paperWidthMm and paperHeightMm, or neither")
        if self.paper_mm and self.media_profile:
            raise ValueError("give a paper size or a mediaProfile, not both")
        return self

    @property
    def paper_mm(self) -> tuple[float, float] | None:
        if self.paper_width_mm and self.paper_height_mm:
            return self.paper_width_mm, self.paper_height_mm
        return None


class PrintJob(Wire):
    job_id: Id
    device_id: Id | None = None
    printer_id: Id
    title: Name
    format: Format
    content_sha256: Sha256
    content_length: int = Field(ge=1, le=2**31 - 1)
    options: PrintOptions
    created_at: str
    status: JobStatus
    message: str | None = None
    spooler_job_id: str | None = None


class JobReference(Wire):
    job_id: Id


class ClaimResponse(Wire):
    # Unparsed, so that a job which cannot be understood is failed instead of blocking the queue.
    job: dict[str, Any] | None


class QueuedJobs(Wire):
    jobs: list[PrintJob]


class JobList(QueuedJobs):
    next_cursor: str | None


class JobEvent(Wire):
    event_id: Id
    status: JobStatus
    message: Annotated[str, Field(max_length=2048)] | None = None
    spooler_job_id: Annotated[str, Field(max_length=128)] | None = None

    @model_validator(mode="after")
    def _not_the_hosts_to_set(self) -> Self:
        if self.status in (JobStatus.QUEUED, JobStatus.CLAIMED):
            raise ValueError(f"only the host makes a job {self.status}")
        return self


class Submission(Wire):
    title: Name
    format: Format
    content_base64: str = Field(min_length=1, repr=False)
    options: PrintOptions | None = None


class SubmitJobRequest(Submission):
    device_id: Id
    printer_id: Id
    idempotency_key: str = Field(min_length=1, max_length=256)


class OperatorSubmitJobRequest(Submission, Closed):
    request_id: str = Field(pattern=r"^[A-Za-z0-9._:-]{1,128}$")
    printer_row_id: Id


class DeviceTestPrintRequest(Wire):
    printer_id: Id
    format: Format
    request_id: Id
    test_profile: TestPrintProfile | None = None

    @model_validator(mode="after")
    def _profile_fits_the_format(self) -> Self:
        if "test_profile" in self.model_fields_set and self.test_profile is None:
            raise ValueError("leave testProfile out instead of sending null")
        if self.format is Format.ZPL and not self.profile.startswith("LABEL"):
            raise ValueError(f"{self.profile} is a page, and ZPL needs a label profile")
        return self

    @property
    def profile(self) -> TestPrintProfile:
        zpl = self.format is Format.ZPL
        return self.test_profile or TestPrintProfile["LABEL_4X6_203" if zpl else "LETTER"]


class DeviceRetryRequest(Wire):
    request_id: Id
    confirm_duplicate_risk: bool = False
