"""Requests that only printproxy's host takes: upstream does these things in its web UI."""

from enum import StrEnum

from pydantic import ConfigDict, Field

from printproxy.remote.qqq.wire.conventions import Closed, Name, Wire


class Role(StrEnum):
    DEVICE = "device"  # enrolls and runs connectors
    OPERATOR = "operator"  # sees the catalog and submits jobs
    ADMIN = "admin"  # both, and controls devices


class UserRequest(Closed):
    name: str = Field(pattern=r"^[^:\p{C}]{1,200}$")  # a colon ends the name in a Basic header
    password: str = Field(min_length=8, max_length=1024, repr=False)
    role: Role
    facilities: list[Name] = Field(default_factory=list)  # none means all of the tenant's


class SettingChanges(Wire):
    """Any of the fields of RealtimeSettings."""

    model_config = ConfigDict(extra="allow")
