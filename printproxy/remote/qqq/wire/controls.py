"""Desired state, an admin's actions, and the commands and receipts that follow from them."""

from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from printproxy.remote.qqq.wire.conventions import (
    Closed,
    Id,
    Name,
    PollInterval,
    Revision,
    Timestamp,
    Wire,
)
from printproxy.remote.qqq.wire.printers import DeviceProfile

Capability = Literal["REFRESH_INVENTORY", "CANCEL_SPOOL", "printer-media-v1", "printer-approval-v1"]
MEDIA_CAPABILITY: Capability = "printer-media-v1"
APPROVAL_CAPABILITY: Capability = "printer-approval-v1"
COMMAND_CAPABILITIES: tuple[Capability, ...] = ("REFRESH_INVENTORY", "CANCEL_SPOOL")
RECORD_LIFE = timedelta(days=7)  # after `expiresAt`, for both sides


class Action(StrEnum):
    PAUSE_DISPATCH = "PAUSE_DISPATCH"
    RESUME_DISPATCH = "RESUME_DISPATCH"
    DISCONNECT = "DISCONNECT"
    RECONNECT = "RECONNECT"
    REVOKE = "REVOKE"
    CLEAR_QUEUE = "CLEAR_QUEUE"
    REFRESH_INVENTORY = "REFRESH_INVENTORY"
    CANCEL_SPOOL = "CANCEL_SPOOL"


class CommandOutcome(StrEnum):
    INVENTORY_REFRESHED = "INVENTORY_REFRESHED"
    CANCEL_REQUESTED = "CANCEL_REQUESTED"
    ALREADY_ABSENT = "ALREADY_ABSENT"
    OWNERSHIP_MISMATCH = "OWNERSHIP_MISMATCH"
    UNSUPPORTED = "UNSUPPORTED"
    FAILED = "FAILED"
    EXPIRED = "EXPIRED"
    OUTCOME_UNKNOWN = "OUTCOME_UNKNOWN"


class DeviceDesiredState(Wire):
    revision: Revision
    dispatch_paused: bool
    connection_state: Literal["CONNECTED", "DISCONNECTED"]

    @property
    def connected(self) -> bool:
        return self.connection_state == "CONNECTED"

    @property
    def dispatching(self) -> bool:
        return self.connected and not self.dispatch_paused


INITIAL_STATE = DeviceDesiredState(revision=0, dispatch_paused=False, connection_state="CONNECTED")


class DeviceControlStatus(Wire):
    supported: bool
    capabilities: list[str]
    last_poll_at: Timestamp | None = None
    last_applied_revision: Revision
    desired_state: DeviceDesiredState


class Device(Wire):
    device_id: Id
    device_name: Name
    facility_id: str
    agent_version: str
    last_seen_at: str | None = None
    computer_name: str | None = None
    profile: DeviceProfile | None = None
    control: DeviceControlStatus | None = None


class DeviceList(Wire):
    devices: list[Device]


class DeviceControlPollRequest(Closed):
    control_version: Literal[1]
    agent_version: str = Field(min_length=1, max_length=128)
    capabilities: list[Capability]
    last_applied_revision: Revision

    @model_validator(mode="after")
    def _capabilities_are_a_set(self) -> Self:
        if len(set(self.capabilities)) < len(self.capabilities):
            raise ValueError("a capability is listed twice")
        return self


class DeviceCommand(Wire):
    command_id: Id
    request_id: Id
    action: str  # one that a connector does not know gets the receipt UNSUPPORTED
    created_at: Timestamp
    expires_at: Timestamp
    job_id: Id | None = None


class DeviceControlPollResponse(Wire):
    control_version: Literal[1]
    server_time: Timestamp
    poll_interval_seconds: PollInterval
    desired_state: DeviceDesiredState
    commands: list[DeviceCommand]


class DeviceCommandReceipt(Closed):
    receipt_id: Id
    outcome: CommandOutcome
    completed_at: Timestamp
    message: Annotated[str, Field(max_length=1024)] | None = None


class AdminDeviceActionRequest(Closed):
    request_id: Id
    issued_at: Timestamp
    action: Action
    job_id: Id | None = None

    @model_validator(mode="after")
    def _only_a_cancellation_names_a_job(self) -> Self:
        if (self.action is Action.CANCEL_SPOOL) != (self.job_id is not None):
            raise ValueError("CANCEL_SPOOL needs a jobId, and no other action takes one")
        return self


class DeviceActionRecord(DeviceCommand):
    issued_at: Timestamp
    device_id: Id
    status: Literal["PENDING", "SUCCEEDED", "FAILED", "EXPIRED", "OUTCOME_UNKNOWN"]
    result_code: str | None = None
    cancelled_job_count: int | None = None
    receipt: DeviceCommandReceipt | None = None


class DeviceActionList(Wire):
    commands: list[DeviceActionRecord]
    next_cursor: str | None
