"""Keys for the proxy itself. A description is also the key's comment in a new config file."""

from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from printproxy.settings.fields import (
    AnyCase,
    Count,
    FullPath,
    Keys,
    Listed,
    ListedWithGaps,
    Port,
    Seconds,
    SecondsOrOff,
    Size,
)
from renderers.options import check_codepage, check_profile

ZPL_PROFILE = "zpl"


def _profile(name: str) -> str:
    if name.lower() == ZPL_PROFILE:
        return ZPL_PROFILE
    return name and check_profile(name)


def _network(text: object) -> IPv4Network:
    try:
        return IPv4Network(text, strict=False)
    except ValueError:
        raise ValueError("write an IPv4 network such as 192.0.2.0/24") from None


def _never(split: bool) -> bool:
    if split:
        raise ValueError(
            "the bytes of a cut also occur inside images and barcodes, so set it to no; "
            "receipts are split at real cuts anyway"
        )
    return split


class ProxyKeys(Keys):
    listen_ip: Listed[IPv4Address] = Field(
        description="Addresses that the tills print to, one for each printer."
    )
    listen_port: Listed[Port] = Field((9100,), description="One port, or one a route.")
    printer_ip: Listed[IPv4Address] = Field(
        description="The printers' own addresses, in the same order as LISTEN_IP."
    )
    printer_port: Listed[Port] = Field((9100,), description="One port, or one a route.")
    printer_name: ListedWithGaps[str] = Field(
        (), description="Names shown in listings; one, or one a route. Unset: the route id."
    )
    backup_printer: ListedWithGaps[str] = Field(
        (), description="For each route, the printer that takes its tickets when it fails, if any."
    )
    printer_profile: ListedWithGaps[Annotated[str, AfterValidator(_profile)]] = Field(
        (),
        description="A python-escpos profile, star or zpl; one, or one a route.",
    )
    default_codepage: Listed[Annotated[str, AfterValidator(check_codepage)]] = Field(
        ("cp858",), description="The code page a printer starts in; one, or one a route."
    )
    pdf_width_mm: Listed[Annotated[float, Field(ge=30, le=120)]] = Field(
        (80,), description="Paper width; one, or one a route."
    )
    allowed_networks: Listed[Annotated[IPv4Network, BeforeValidator(_network)]] = Field(
        (), description="Networks that may print. This or ALLOWED_CLIENTS is required."
    )
    allowed_clients: Listed[IPv4Address] = Field(
        (), description="Single addresses that may print, besides ALLOWED_NETWORKS."
    )
    delivery_mode: Annotated[Literal["transparent_duplex", "store_forward"], AnyCase] = Field(
        "transparent_duplex",
        description="transparent_duplex relays both ways; store_forward queues, one way.",
    )

    data_dir: FullPath = Field(Path("/var/lib/printproxy/jobs"), description="The archive.")
    spool_dir: FullPath = Field(
        Path("/var/lib/printproxy/spool"), description="Jobs that are still arriving."
    )
    log_dir: FullPath | None = Field(
        None, description="Also keep rotating logs here. Unset: standard error only."
    )
    hmac_key_file: FullPath = Field(
        Path("/etc/printproxy/integrity.key"),
        description="32 or more secret bytes, mode 0600. A systemd credential comes first.",
    )
    allow_unsafe_storage: bool = Field(
        False, description="Accept NFS, CIFS, FUSE, overlay or tmpfs, which can lose jobs."
    )

    job_end_mode: Annotated[Literal["connection_close", "idle_timeout", "hybrid"], AnyCase] = Field(
        "hybrid", description="What ends a job: connection_close, idle_timeout or hybrid."
    )
    idle_timeout: Seconds = Field(3, description="Seconds without print data that end a job.")
    max_job_duration: Seconds = Field(300, description="Seconds after which a job is sealed.")
    max_job_bytes: Count = Field(64 << 20, description="A longer job is reset and kept as PARTIAL.")
    split_on_escpos_cut: Annotated[bool, AfterValidator(_never)] = Field(
        False, description="Must be no: a cut's bytes also occur inside images."
    )
    connect_timeout: Seconds = Field(5, description="Seconds to wait for the printer to answer.")
    printer_response_timeout: Seconds = Field(
        5, description="Seconds of printer silence that end the wait for replies after a job."
    )
    forward_timeout: Seconds = Field(30, description="The longest that wait can last in all.")
    initial_data_timeout: Seconds = Field(
        15, description="A silent client that cannot lend the printer yields it after this long."
    )
    session_idle_timeout: Seconds = Field(
        300, description="A client that stops in mid-ticket keeps the printer for this long."
    )
    max_session_duration: Seconds = Field(
        900, description="A client connected for this long yields to another, between jobs."
    )
    busy_wait: SecondsOrOff = Field(
        600,
        description="Seconds that tickets are held for an absent printer. "
        "0 also resets a till that finds the printer in use.",
    )
    probe_interval: SecondsOrOff = Field(
        10, description="Seconds between requests for an idle printer's status. 0 is off."
    )
    shutdown_grace_seconds: SecondsOrOff = Field(
        20, description="Seconds that moving tickets get to finish when the service stops."
    )
    max_concurrent_clients: Count = Field(
        32, description="Connections on a route. Past this, the one idle longest makes room."
    )
    max_printer_response_capture_bytes: Size = Field(
        65536, description="How much of the printer's reply a job's metadata keeps."
    )

    min_free_disk_mb: Size = Field(
        1024, description="Below this, alert and pause rendering. Printing goes on."
    )
    emergency_reserve_mb: Size = Field(
        16, description="Space held back so that a full disk can still be recorded."
    )
    enable_retention: bool = Field(False, description="Delete the files of old, settled jobs.")
    retention_days: Count = Field(365, description="The age at which they are deleted.")

    max_concurrent_sidecars: Count = Field(2, description="Rendering processes, for all routes.")
    save_clean_txt: bool = Field(True, description="Write each job's clean text (.PULITO.txt).")
    save_pdf: bool = Field(True, description="Write each job's PDF.")
    enable_readable_dump: bool = Field(True, description="Write each job's command list (.txt).")
    ocr_lang: str = Field(
        "ita+eng", description="Tesseract languages for receipts sent as pictures."
    )
