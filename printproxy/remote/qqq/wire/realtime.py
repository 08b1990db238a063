"""The frames of the WebSocket, and the settings that the host hands down on it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from pydantic.alias_generators import to_camel

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.wire.controls import Capability, DeviceCommandReceipt, DeviceDesiredState
from printproxy.remote.qqq.wire.conventions import (
    LARGEST_INTEGER,
    AgentVersion,
    Closed,
    Id,
    Revision,
    Timestamp,
    Wire,
    new_id,
)
from printproxy.remote.qqq.wire.jobs import JobEvent

SUBPROTOCOL = "qqq-printing.v1"
LARGEST_FRAME = 16 << 20
# A frame is sent with an Id, but the protocol's prose lets a peer use up to 200 characters.
MessageId = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
Limit = Annotated[int, Field(ge=1, le=LARGEST_INTEGER)]
Bytes = Annotated[int, Field(ge=1, le=2**31 - 1)]
Concurrency = Annotated[int, Field(ge=1, le=16)]
ShortMillis = Annotated[int, Field(ge=1000, le=300_000)]
LongMillis = Annotated[int, Field(ge=1000, le=86_400_000)]

# The ERROR code for each HTTP status. The first status of a code is the one that it is read as.
ERROR_CODES = {
    401: "AUTHORIZATION_REQUIRED",
    403: "AUTHORIZATION_REQUIRED",
    400: "INVALID_MESSAGE",
    413: "INVALID_MESSAGE",
    404: "NOT_FOUND",
    409: "CONFLICT",
    410: "EXPIRED",
    503: "OPERATION_FAILED",
    429: "OPERATION_FAILED",
}
CONFIGURATION_REQUIRED = "CONFIGURATION_REQUIRED"


class RealtimeClientLimits(Closed):
    max_copies: int = Field(ge=1, le=32767)
    max_pdf_bytes: Limit
    max_zpl_bytes: Limit
    max_frame_bytes: Limit
    max_queued_frames: Limit
    max_queued_frame_bytes: Limit
    max_concurrent_downloads: Limit
    max_concurrent_prints: Limit
    max_staged_bytes: Limit


class RealtimeSettings(Wire):
    revision: Revision
    max_copies: int = Field(ge=1, le=32767)
    max_pdf_bytes: Bytes
    max_zpl_bytes: Bytes
    max_frame_bytes: int = Field(ge=8192, le=LARGEST_FRAME)
    max_queued_frames: int = Field(ge=8, le=4096)
    max_queued_frame_bytes: int = Field(ge=8192, le=64 << 20)
    max_concurrent_downloads: Concurrency
    max_concurrent_prints: Concurrency
    max_staged_bytes: Limit
    max_download_bytes_per_second: int = Field(ge=0, le=2**31 - 1)
    request_timeout_millis: ShortMillis
    download_connect_timeout_millis: ShortMillis
    download_idle_timeout_millis: int = Field(ge=1000, le=3_600_000)
    download_timeout_millis: LongMillis
    web_socket_handshake_timeout_millis: ShortMillis
    heartbeat_interval_seconds: int = Field(ge=5, le=300)
    heartbeat_timeout_seconds: int = Field(ge=10, le=900)
    reconnect_min_delay_millis: int = Field(ge=100, le=60_000)
    reconnect_max_delay_millis: ShortMillis
    reconnect_jitter_percent: int = Field(ge=0, le=50)
    ack_timeout_millis: ShortMillis
    native_submission_timeout_millis: LongMillis

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for larger, factor, smaller in (
            ("max_queued_frame_bytes", 1, "max_frame_bytes"),
            ("max_staged_bytes", 1, "max_pdf_bytes"),
            ("max_staged_bytes", 1, "max_zpl_bytes"),
            ("download_timeout_millis", 1, "download_connect_timeout_millis"),
            ("download_timeout_millis", 1, "download_idle_timeout_millis"),
            ("heartbeat_timeout_seconds", 2, "heartbeat_interval_seconds"),
            ("reconnect_max_delay_millis", 1, "reconnect_min_delay_millis"),
        ):
            if getattr(self, larger) < (least := factor * getattr(self, smaller)):
                raise ValueError(
                    f"{to_camel(larger)} must be at least {least}, given {to_camel(smaller)}"
                )
        return self

    def largest(self, format: Format) -> int:
        return self.max_pdf_bytes if format is Format.PDF else self.max_zpl_bytes

    def excess_over(self, limits: RealtimeClientLimits) -> str:
        """What a connector with these limits cannot do, or "". A setting is never clamped."""
        return "; ".join(
            f"{to_camel(name)} is {getattr(self, name)}, above the connector's limit of {limit}"
            for name, limit in limits
            if getattr(self, name) > limit
        )


DEFAULT_SETTINGS = RealtimeSettings(
    revision=1,
    max_copies=100,
    max_pdf_bytes=100 << 20,
    max_zpl_bytes=20 << 20,
    max_frame_bytes=1 << 20,
    max_queued_frames=64,
    max_queued_frame_bytes=4 << 20,
    max_concurrent_downloads=1,
    max_concurrent_prints=1,
    max_staged_bytes=512 << 20,
    max_download_bytes_per_second=0,
    request_timeout_millis=30_000,
    download_connect_timeout_millis=30_000,
    download_idle_timeout_millis=30_000,
    download_timeout_millis=600_000,
    web_socket_handshake_timeout_millis=30_000,
    heartbeat_interval_seconds=20,
    heartbeat_timeout_seconds=60,
    reconnect_min_delay_millis=1000,
    reconnect_max_delay_millis=30_000,
    reconnect_jitter_percent=20,
    ack_timeout_millis=15_000,
    native_submission_timeout_millis=120_000,
)


class FrameReference(Wire):
    message_id: MessageId


class Frame(FrameReference):
    type: str
    payload: dict[str, Any]

    @classmethod
    def of(cls, type: str, payload: Wire, message_id: str | None = None) -> Self:
        return cls(type=type, message_id=message_id or new_id(), payload=payload.wire())


class ClientFrame(Frame, Closed):
    pass


class StateApplied(Closed):
    last_applied_revision: Revision
    last_settings_revision: Revision


class Hello(StateApplied):
    agent_version: AgentVersion
    capabilities: list[Literal["realtime-v1"] | Capability]
    limits: RealtimeClientLimits

    @model_validator(mode="after")
    def _realtime_is_offered(self) -> Self:
        offered = self.capabilities
        if "realtime-v1" not in offered or len(set(offered)) < len(offered):
            raise ValueError("capabilities must include realtime-v1 and name none twice")
        return self


class Welcome(Wire):
    connection_id: Id
    server_time: Timestamp
    desired_state: DeviceDesiredState
    settings: RealtimeSettings


class JobEventPayload(Closed):
    job_id: Id
    event: JobEvent


class CommandReceiptPayload(Closed):
    command_id: Id
    receipt: DeviceCommandReceipt


class Ack(Wire):
    acknowledged_message_id: MessageId


class Pong(Wire):
    server_time: Timestamp


class ErrorPayload(Wire):
    code: str
    message: str
    retryable: bool


class PrinterApprovalState(Wire):
    printer_id: Id
    enabled: bool


class Printers(Wire):
    printers: list[PrinterApprovalState]
