"""The kinds of value that a key can have."""

from pathlib import Path
from typing import Annotated, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from pydantic_settings import NoDecode

T = TypeVar("T")


class Keys(BaseModel, defer_build=True):
    """One topic's keys. Most are only checked as part of `Settings`, so each waits to be built."""


def _split(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _split_loosely(value: object) -> object:
    return _split(value.rstrip(" ,") if isinstance(value, str) else value)


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _absolute(path: Path) -> Path:
    if not path.is_absolute():
        raise ValueError("write the full path, starting with /")
    return path


def whole_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write a whole address, starting with https://")
    if not url.isascii() or not url.isprintable() or " " in url:
        raise ValueError("write it in ASCII and without spaces, as a browser would copy it")
    return url


Listed = Annotated[tuple[T, ...], NoDecode, BeforeValidator(_split_loosely)]
# Here an empty entry keeps the default for its route, so a comma at the end counts.
ListedWithGaps = Annotated[tuple[T, ...], NoDecode, BeforeValidator(_split)]
AnyCase = BeforeValidator(_lower)
FullPath = Annotated[Path, AfterValidator(_absolute)]
Port = Annotated[int, Field(ge=1, le=65535)]
Count = Annotated[int, Field(ge=1)]
Size = Annotated[int, Field(ge=0)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
SecondsOrOff = Annotated[float, Field(ge=0, allow_inf_nan=False)]
