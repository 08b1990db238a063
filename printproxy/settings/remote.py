"""Keys for remote printing."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from printproxy.settings.fields import Count, FullPath, Keys, Listed

CUPS_PREFIX = "cups:"
_QUEUE_NAME = re.compile(r"[^\s/\\?'\"#\x00-\x1f\x7f]{1,127}")  # what CUPS allows
_HOST_AND_PORT = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?", re.ASCII)


def _queue(name: str) -> str:
    if name.lower().startswith(CUPS_PREFIX):
        name = name[len(CUPS_PREFIX) :].strip()
    if not _QUEUE_NAME.fullmatch(name):
        raise ValueError("write the queue's name as `lpstat -e` shows it")
    return name


def _destination(entry: str) -> str:
    if entry.lower().startswith(CUPS_PREFIX):
        return CUPS_PREFIX + _queue(entry)
    return entry


def _cups_server(address: str) -> str:
    if address.startswith("/"):
        return address
    address = address.partition("/version=")[0]  # CUPS's own variable of this name allows it
    found = _HOST_AND_PORT.fullmatch(address)
    if not found or not 0 < int(found[1] or 631) < 65536:
        raise ValueError("write the full path of a socket, or HOST[:PORT]")
    return address


class RemoteKeys(Keys):
    remote_printers: Listed[Annotated[str, AfterValidator(_destination)]] = Field(
        (),
        description="Printers (Kitchen) and CUPS queues (cups:Office) open to remote jobs.",
    )
    remote_zpl_queues: Listed[Annotated[str, AfterValidator(_queue)]] = Field(
        (), description="Those of the CUPS queues whose printers understand ZPL."
    )
    remote_journal_days: Count = Field(
        30, description="How long a remote job's id is remembered, so that it cannot print again."
    )
    cups_server: Annotated[str, AfterValidator(_cups_server)] = Field(
        "/run/cups/cups.sock", description="The CUPS server's socket, or its HOST[:PORT]."
    )

    qqq_name: str = Field(
        "", max_length=512, description="What a QQQ host calls this site. Unset: the host name."
    )
    qqq_description: str = Field("", max_length=4096, description="Its description there.")
    qqq_location: str = Field("", max_length=512, description="Its location there.")

    control_address: str | None = Field(
        None, description="HOST:PORT of a gRPC controller to take jobs from. Unset: none."
    )
    control_client_id: str | None = Field(
        None, description="This site's id at the controller. Unset: the host name."
    )
    control_token_file: FullPath | None = Field(
        None, description="A file that holds the controller's token for this site."
    )
    control_ca_file: FullPath | None = Field(
        None, description="Who signed the controller's certificate. Unset: a public authority."
    )
    control_cert_file: FullPath | None = Field(None, description="This site's client certificate.")
    control_key_file: FullPath | None = Field(None, description="The key of that certificate.")
    control_plaintext: bool = Field(False, description="Reach the controller without TLS.")
    control_refresh_interval: Annotated[float, Field(ge=5, allow_inf_nan=False)] = Field(
        10, description="Seconds between scans of the printers for the controller; 5 or more."
    )
    control_max_document_bytes: Annotated[int, Field(ge=1, le=512 << 20)] = Field(
        64 << 20, description="The largest PDF that the controller may send."
    )
    control_max_copies: Annotated[int, Field(ge=1, le=9999)] = Field(
        100, description="The most copies that it may ask for."
    )
    control_max_retries: Annotated[int, Field(ge=0, le=100)] = Field(
        2, description="Further tries of a job of which nothing can have printed."
    )

    @model_validator(mode="after")
    def _check_remote_printers(self) -> Self:
        seen = set()
        for entry in self.remote_printers:
            # Controllers see a queue's bare name, and CUPS ignores letter case.
            if (name := entry.removeprefix(CUPS_PREFIX).lower()) in seen:
                raise ValueError(f"REMOTE_PRINTERS repeats {entry}: list each printer once")
            seen.add(name)
        exposed = {entry.lower() for entry in self.remote_printers}
        for queue in self.remote_zpl_queues:
            if CUPS_PREFIX + queue.lower() not in exposed:
                raise ValueError(
                    f"REMOTE_ZPL_QUEUES has {queue}: add {CUPS_PREFIX}{queue} to REMOTE_PRINTERS"
                )
        return self
