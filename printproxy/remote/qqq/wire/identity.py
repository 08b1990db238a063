"""Discovery, sign-in and enrollment."""

from typing import Annotated, Literal

from pydantic import Field

from printproxy.remote.qqq.wire.conventions import AgentVersion, Id, Name, PollInterval, Wire

CONTROLS_CAPABILITY = "device-control-v1"
# It goes into a header or a cookie, so it must not be able to end one.
Token = Annotated[str, Field(pattern=r"^[!-:<-~]+$", max_length=4096)]


class ProtocolVersionResponse(Wire):
    protocol_version: Literal[1]
    capabilities: list[str] = Field(default_factory=list)


class PrintingRealtimeExtensionDiscovery(Wire):
    name: str
    version: str = ""  # other extensions are listed too, and owe us nothing
    path_prefix: str | None = None


class CoreVersion(Wire):
    api_version: str
    features: list[str] = Field(default_factory=list)
    client_channels: list[str] = Field(default_factory=list)
    extensions: list[PrintingRealtimeExtensionDiscovery] = Field(default_factory=list)


class Authentication(Wire):
    type: str
    name: str = ""


class Session(Wire):
    uuid: Token | None = Field(default=None, repr=False)


class PrintingSessionIdentity(Wire):
    principal_id: str = Field(min_length=1, max_length=200)
    tenant_id: str = Field(min_length=1, max_length=200)
    device_id: Id | None = None


class CreateEnrollmentRequest(Wire):
    facility_id: Name
    device_name: Name


class EnrollmentCode(Wire):
    enrollment_code: str = Field(repr=False)
    expires_at: str


class EnrollRequest(Wire):
    enrollment_code: str = Field(min_length=1, repr=False)
    device_name: Name
    agent_version: AgentVersion


class EnrollResponse(Wire):
    protocol_version: Literal[1]
    device_id: Id
    device_token: str = Field(pattern=r"^[!-~]+$", repr=False)
    poll_interval_seconds: PollInterval
