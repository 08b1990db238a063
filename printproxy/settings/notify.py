"""Keys for telling people and programs what happens."""

import re
from datetime import time
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_settings import NoDecode

from printproxy.settings.fields import AnyCase, Keys, SecondsOrOff, whole_url

_SCHEME = r"[A-Za-z0-9]+://"


def _split_urls(value: object) -> object:
    """A comma may be part of a URL, so only one before a scheme separates two."""
    if not isinstance(value, str):
        return value
    urls = re.split(rf"(?<![\s,;])[\s,;]+(?={_SCHEME})", value.strip(" ,;"))
    return list(dict.fromkeys(filter(None, urls)))


def _service_url(url: str) -> str:
    if not re.match(rf"{_SCHEME}\S", url):
        raise ValueError("write Apprise URLs, such as ntfys://ntfy.example.com/TOPIC")
    return url


def _time_or_off(value: object) -> object:
    if not isinstance(value, str):
        return value
    if value.lower() in ("off", "no"):
        return None
    if not (found := re.fullmatch(r"([01]?\d|2[0-3])[:.]([0-5]\d)(:00)?", value)):
        raise ValueError("write a time such as 08:00, or off")
    return time(int(found[1]), int(found[2]))


WebAddress = Annotated[str, AfterValidator(whole_url)]
Webhooks = Annotated[tuple[WebAddress, ...], NoDecode, BeforeValidator(_split_urls)]
Services = Annotated[
    tuple[Annotated[str, AfterValidator(_service_url)], ...], NoDecode, BeforeValidator(_split_urls)
]


class NotifyKeys(Keys):
    language: Annotated[Literal["en", "it"], AnyCase] = Field(
        "en", description="Of banners and notifications: en or it."
    )
    notify_urls: Services = Field(
        (), repr=False, description="Apprise URLs that get alerts and the summary of each day."
    )
    summary_urls: Services = Field(
        (), repr=False, description="Apprise URLs that get the summary instead of NOTIFY_URLS."
    )
    summary_at: Annotated[time | None, BeforeValidator(_time_or_off)] = Field(
        time(8), description="When the summary of the day before is sent, or off."
    )
    heartbeat_url: WebAddress | None = Field(
        None, repr=False, description="Called each minute while the proxy runs."
    )
    alert_webhook_url: Webhooks = Field(
        (), repr=False, description="Each gets a signed POST when an alert begins and ends."
    )
    receipt_webhook_url: Webhooks = Field(
        (), repr=False, description="Each gets a signed POST for every new receipt."
    )
    alert_delay: SecondsOrOff = Field(
        5, description="Seconds that trouble must last, or be over, before anyone is told."
    )

    @property
    def sends_messages(self) -> bool:
        """Whether the monitor has anyone to tell."""
        webhooks = self.alert_webhook_url or self.receipt_webhook_url
        return bool(webhooks or self.notify_urls or self.summary_urls or self.heartbeat_url)
