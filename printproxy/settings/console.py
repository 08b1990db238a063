"""Keys for the console and the monitor."""

from ipaddress import IPv4Address
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from printproxy.settings.fields import FullPath, Keys, Port, SecondsOrOff, whole_url

LOOPBACK = IPv4Address("127.0.0.1")


def _site_root(url: str) -> str:
    parts = urlsplit(whole_url(url))
    if parts.path.strip("/") or parts.query or parts.fragment or parts.username:
        raise ValueError("write only the scheme, host and port, as in https://shop.example.com")
    if parts.scheme != "https" and parts.hostname not in ("localhost", str(LOOPBACK)):
        raise ValueError("use https://, or the sign-in would cross the network unencrypted")
    return f"{parts.scheme}://{parts.netloc.lower()}"


class ConsoleKeys(Keys):
    enable_console: bool = Field(False, description="Once installed, keep the web console running.")
    console_ip: IPv4Address = Field(
        LOOPBACK, description="Where the console listens. Any address but loopback gets HTTPS."
    )
    console_port: Port = Field(8910, description="The console's port.")
    console_url: Annotated[str, AfterValidator(_site_root)] | None = Field(
        None, description="What browsers open, if a name, tunnel or web server stands in between."
    )
    console_cert_file: FullPath | None = Field(
        None, description="A PEM file with the console's certificate and key. Unset: self-signed."
    )

    verify_interval: SecondsOrOff = Field(
        86400, description="Seconds between the monitor's checks of the whole archive. 0 is off."
    )
    metrics_ip: IPv4Address = Field(LOOPBACK, description="Where Prometheus metrics are served.")
    metrics_port: Port | None = Field(None, description="Their port. Unset: no metrics.")

    @model_validator(mode="after")
    def _check_console(self) -> Self:
        if self.console_ip.is_unspecified and not self.console_url:
            raise ValueError(
                "CONSOLE_IP=0.0.0.0 does not say what a browser should open: "
                "give one address of this machine, or set CONSOLE_URL too"
            )
        return self
