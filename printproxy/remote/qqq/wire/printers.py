"""Inventory, labels, approval and the operator's catalog."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.wire.conventions import (
    AgentVersion,
    Closed,
    Description,
    Id,
    Label,
    Name,
    Wire,
)

PrinterStatus = Literal["READY", "OFFLINE", "PAUSED", "ERROR", "UNKNOWN"]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class PrinterMediaSelection(Closed):
    id: Id
    revision: Sha256


class PrinterMediaProfile(Wire):
    id: Id
    revision: Sha256
    name: str = Field(min_length=1, max_length=512)
    width_microns: int = Field(ge=1, le=2_000_000)
    height_microns: int = Field(ge=1, le=2_000_000)
    dpi_x: int = Field(ge=1, le=9600)
    dpi_y: int = Field(ge=1, le=9600)
    source: Literal["WINDOWS_QUEUE_DEFAULT"]  # a constant of the protocol, on Linux too
    apply_mode: Literal["DRIVER_DEFAULT"]


class HostPrinter(Wire):
    printer_id: Id
    name: Name
    driver_name: str = Field(max_length=1024)
    port_name: str = Field(max_length=1024)
    status: PrinterStatus
    formats: list[Format] = Field(min_length=1)
    display_name: Label | None = None
    description: Description | None = None
    location: Label | None = None
    media_profiles: Annotated[list[PrinterMediaProfile], Field(max_length=32)] | None = None

    @model_validator(mode="after")
    def _formats_are_a_set(self) -> Self:
        _refuse_repeats("format", list(self.formats))
        _refuse_repeats("media profile", [each.id for each in self.media_profiles or ()])
        return self

    def offers(self, selection: PrinterMediaSelection) -> bool:
        return any(
            (profile.id, profile.revision) == (selection.id, selection.revision)
            for profile in self.media_profiles or ()
        )


class PrinterInventory(Wire):
    printers: list[HostPrinter] = Field(max_length=200)

    @model_validator(mode="after")
    def _ids_are_a_set(self) -> Self:
        _refuse_repeats("printerId", [printer.printer_id for printer in self.printers])
        return self


class ManagedPrinter(HostPrinter):
    enabled: bool
    available: bool = True


class PrinterList(Wire):
    printers: list[ManagedPrinter]
    next_cursor: str | None


class PrinterApproval(Wire):
    enabled: bool


class OperatorPrinter(Wire):
    printer_row_id: Id
    device_id: Id
    printer_id: Id
    name: Name
    device_name: Name
    status: PrinterStatus
    formats: list[Format]
    media_profiles: list[PrinterMediaProfile]
    description: Description | None = None
    location: Label | None = None


class OperatorPrinterList(Wire):
    printers: list[OperatorPrinter]
    next_cursor: Id | None


class DeviceProfile(Wire):
    """None keeps the label that the host has, and "" clears it."""

    name: Label | None = None
    description: Description | None = None
    location: Label | None = None


class HeartbeatRequest(Wire):
    agent_version: AgentVersion
    profile: DeviceProfile | None = None


class HeartbeatResponse(Wire):
    server_time: str


def _refuse_repeats(what: str, values: list[str]) -> None:
    if len(set(values)) < len(values):
        raise ValueError(f"a {what} is listed twice")
