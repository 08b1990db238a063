"""Keys for the off-site copy."""

import re
from ipaddress import ip_address
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from printproxy.settings.fields import FullPath, Keys

SITE_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")


def _url(text: str) -> str:
    url = urlsplit(text)
    if "@" in url.netloc:
        raise ValueError("put the credentials in OFFSITE_ACCESS_KEY and OFFSITE_SECRET_KEY")
    is_plain = re.fullmatch(r"(/[\w.-]+)+/?", url.path, re.ASCII) and not (
        url.query or url.fragment
    )
    if not (url.scheme in ("http", "https") and url.hostname and url.port != 0 and is_plain):
        raise ValueError("write the store's address, then the bucket: https://s3.example/BUCKET")
    return text.rstrip("/")


def _site(name: str) -> str:
    if not SITE_NAME.fullmatch(name.lower()):
        raise ValueError("use letters, digits and dashes, such as milano-duomo")
    return name.lower()


def _currency(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{3}", code):
        raise ValueError("write its three letters, such as EUR")
    return code.upper()


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class OffsiteKeys(Keys):
    offsite_url: Annotated[str, AfterValidator(_url)] | None = Field(
        None,
        repr=False,
        description="An S3-compatible store and bucket, as https://s3.example/BUCKET[/FOLDER]. "
        "Unset: no off-site copy.",
    )
    offsite_site: Annotated[str, AfterValidator(_site)] | None = Field(
        None, description="This site's folder in the bucket, such as milano-duomo."
    )
    offsite_access_key: str = Field("", description="The store's access key id.")
    offsite_secret_key: str = Field("", repr=False, description="The store's secret key.")
    offsite_region: str = Field(
        "us-east-1", pattern=r"^[A-Za-z0-9-]+$", description="The bucket's region, if it has one."
    )
    offsite_ca_file: FullPath | None = Field(
        None, description="The certificate authority of a store with a private certificate."
    )
    offsite_allow_http: bool = Field(
        False, description="Allow an http:// store on another machine. Receipts travel in clear."
    )
    offsite_stale_hours: float = Field(
        24, gt=0, allow_inf_nan=False, description="Alert when the copy is older than this."
    )
    currency: Annotated[str, AfterValidator(_currency)] | None = Field(
        None, description="For head office's sums, as EUR. Unset: that of TIMEZONE's country."
    )

    @model_validator(mode="after")
    def _check_offsite(self) -> Self:
        if not self.offsite_url:
            return self
        if not (self.offsite_access_key and self.offsite_secret_key):
            raise ValueError("OFFSITE_URL needs OFFSITE_ACCESS_KEY and OFFSITE_SECRET_KEY too")
        if self.needs_site() and not self.offsite_site:
            raise ValueError("OFFSITE_URL needs a name for this site: add OFFSITE_SITE=my-shop")
        url = urlsplit(self.offsite_url)
        if url.scheme == "http" and not (
            self.offsite_allow_http or _is_loopback(url.hostname or "")
        ):
            raise ValueError(
                f"OFFSITE_URL={self.offsite_url} would send receipts unencrypted: use https://, "
                "or accept that with OFFSITE_ALLOW_HTTP=yes"
            )
        return self

    def needs_site(self) -> bool:
        return True
