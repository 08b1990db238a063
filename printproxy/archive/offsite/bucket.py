"""A folder in an S3 bucket, with no way to overwrite or delete."""

import base64
import copy
import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Any, NamedTuple, Self, TypeVar
from urllib.parse import urlsplit

from printproxy.archive.proof.inspection import chunks_of
from printproxy.settings.offsite import OffsiteKeys
from printproxy.system import disk, extras
from printproxy.system.errors import ConfigError, PrintProxyError

try:
    import boto3
    import botocore.session
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
except ImportError:
    extras.require("offsite")
    raise

ATTEMPTS, CONNECT_SECONDS, SILENCE_SECONDS, DOWNLOADS = 3, 10, 120, 6
ADVICE = {
    "NoSuchBucket": "create the bucket, or correct OFFSITE_URL",
    "InvalidAccessKeyId": "check OFFSITE_ACCESS_KEY",
    "SignatureDoesNotMatch": "check OFFSITE_SECRET_KEY",
    "AccessDenied": "the access key must be allowed to list, get and put here",
    "AuthorizationHeaderMalformed": "check OFFSITE_REGION",
    "PermanentRedirect": "check OFFSITE_URL and OFFSITE_REGION",
    "RequestTimeTooSkewed": "this machine's clock is wrong",
}
T = TypeVar("T")
R = TypeVar("R")


class StoreError(PrintProxyError):
    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class Stored(NamedTuple):
    name: str
    size: int
    received: datetime  # by the store's clock, which no site can set


class Bucket:
    def __init__(self, keys: OffsiteKeys) -> None:
        if not keys.offsite_url:
            raise ConfigError(
                "no off-site copy is configured: set OFFSITE_URL, OFFSITE_SITE, OFFSITE_ACCESS_KEY "
                "and OFFSITE_SECRET_KEY"
            )
        url = urlsplit(keys.offsite_url)
        self._bucket, _, self._prefix = f"{url.path[1:]}/".partition("/")
        self.url, self.site = keys.offsite_url, ""
        self._client = _client(keys, f"{url.scheme}://{url.netloc}")

    def of_site(self, site: str) -> Self:
        inner = copy.copy(self)
        inner.url, inner.site, inner._prefix = f"{self.url}/{site}", site, f"{self._prefix}{site}/"
        return inner

    def sites(self) -> list[str]:
        pages = self._pages(Prefix=self._prefix, Delimiter="/")
        folders = (found["Prefix"] for page in pages for found in page.get("CommonPrefixes", ()))
        return [folder.removeprefix(self._prefix).rstrip("/") for folder in folders]

    def listing(self, start: str, after: str = "") -> Iterator[Stored]:
        """The objects whose names begin with `start`, in order."""
        skip = {"StartAfter": self._prefix + after} if after else {}
        for page in self._pages(Prefix=self._prefix + start, **skip):
            for found in page.get("Contents", ()):
                name = found["Key"].removeprefix(self._prefix)
                yield Stored(name, found["Size"], found["LastModified"])

    def chunks(self, name: str) -> Iterator[bytes]:
        with self._explained():
            body = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)["Body"]
            try:
                yield from body.iter_chunks(disk.BLOCK)
            finally:
                body.close()

    def create(self, name: str, file: IO[bytes]) -> None:
        """Finding the same content there already is success: an answer may have been lost."""
        file.seek(0)
        md5 = _md5(chunks_of(file))
        # Not every store honours the condition, hence the look beforehand.
        if not any(found.name == name for found in self.listing(name)):
            for condition in ({"IfNoneMatch": "*"}, {}):
                try:
                    self._put(name, file, ContentMD5=md5, **condition)
                    return
                except StoreError as error:
                    if error.code == "PreconditionFailed":
                        break
                    if not (condition and error.code == "NotImplemented"):
                        raise
        if _md5(self.chunks(name)) != md5:
            raise StoreError(
                f"{self.url}/{name} exists with other content, and was left as it is: "
                "is a second machine using this OFFSITE_SITE?"
            )

    def _put(self, name: str, file: IO[bytes], **headers: str) -> None:
        file.seek(0)
        with self._explained():
            key = self._prefix + name
            self._client.put_object(Bucket=self._bucket, Key=key, Body=file, **headers)

    def _pages(self, **query: str) -> Iterator[Any]:
        with self._explained():
            lister = self._client.get_paginator("list_objects_v2")
            yield from lister.paginate(Bucket=self._bucket, **query)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ClientError as error:
            code = str(error.response.get("Error", {}).get("Code"))
            advice = ADVICE.get(code) or error.response.get("Error", {}).get("Message")
            raise StoreError(f"{self.url} answered {code}: {advice}", code) from None
        except (BotoCoreError, botocore.parsers.ResponseParserError) as error:
            cause = getattr(error, "kwargs", {}).get("error") or error
            raise StoreError(f"cannot reach {self.url}: {_innermost(cause)}") from None


def prefetched(fetch: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R]]:
    """In order, with a few downloads under way and no more than that in memory."""
    with ThreadPoolExecutor(DOWNLOADS) as pool:
        waiting: deque[tuple[T, Future[R]]] = deque()
        for item in items:
            waiting.append((item, pool.submit(fetch, item)))
            if len(waiting) > DOWNLOADS:
                first, result = waiting.popleft()
                yield first, result.result()
        for item, result in waiting:
            yield item, result.result()


def _client(keys: OffsiteKeys, endpoint: str) -> Any:
    """From our settings alone: no AWS profile is read, and no metadata service asked."""
    ignored = {"config_file": os.devnull, "credentials_file": os.devnull, "profile": None}
    session = botocore.session.Session({k: (None, None, v, None) for k, v in ignored.items()})
    config = Config(
        defaults_mode="standard",
        connect_timeout=CONNECT_SECONDS,
        read_timeout=SILENCE_SECONDS,
        retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
        s3={"addressing_style": "path"},
        # Many stores refuse the newer checksums. Content-MD5 guards each upload instead.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return boto3.Session(botocore_session=session).client(
        "s3",
        endpoint_url=endpoint,
        region_name=keys.offsite_region,
        aws_access_key_id=keys.offsite_access_key,
        aws_secret_access_key=keys.offsite_secret_key,
        verify=str(keys.offsite_ca_file) if keys.offsite_ca_file else None,
        config=config,
    )


def _md5(chunks: Iterable[bytes]) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return base64.b64encode(digest.digest()).decode()


def _innermost(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error)
