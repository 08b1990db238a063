"""The site's credentials at one host, in a file that only its owner can read."""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field

from printproxy.remote.qqq.origin import HostAddress
from printproxy.remote.qqq.wire.conventions import Id, MalformedError, PollInterval, Wire
from printproxy.remote.qqq.wire.identity import PrintingSessionIdentity, Token
from printproxy.system import disk
from printproxy.system.errors import PrintProxyError
from printproxy.system.locks import locked

FILE_NAME = "qqq-enrollment.json"
VERSION = 1


class Enrollment(Wire):
    version: int = VERSION
    url: str
    authority_pem: str | None = None
    transport: Literal["native", "legacy"]
    scope: str  # in the journal; made here, since two hosts may well choose the same ids
    device_id: Id
    device_token: str = Field(repr=False)
    poll_interval_seconds: PollInterval
    user: PrintingSessionIdentity | None = None
    session_token: Token | None = Field(default=None, repr=False)

    @property
    def origin(self) -> HostAddress:
        return HostAddress.checked(self.url, True, self.authority_pem)


class EnrollmentFile:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / FILE_NAME

    def load(self) -> Enrollment:
        try:
            stored = json.loads(disk.read_file(self.path))
            if stored["version"] > VERSION:
                raise PrintProxyError(f"{self.path} was written by a newer printproxy: upgrade")
            return Enrollment.parse(stored)
        except FileNotFoundError:
            raise PrintProxyError(
                "this site is not enrolled at a host: run `printproxy-remote qqq-enroll`"
            ) from None
        except (ValueError, TypeError, KeyError, MalformedError):
            raise PrintProxyError(
                f"{self.path} is damaged: run `printproxy-remote qqq-enroll --replace`"
            ) from None

    def save(self, enrollment: Enrollment, instead_of: Enrollment | None = None) -> None:
        """With `instead_of`, a file that someone has changed meanwhile is left as it is."""
        with locked(self.folder):
            if instead_of is None or self.load() == instead_of:
                disk.replace(self.path, enrollment.text().encode())
