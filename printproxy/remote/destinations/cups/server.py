"""IPP requests to one CUPS server, with faults sorted by whether it may have acted.

ippx encodes and decodes the messages. They travel by httpx directly, which streams a document
from its file and reaches the server's Unix socket.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import ippx
from ippx import Attribute, Operation, Tag

from printproxy.system.errors import PrintProxyError

USER = "printproxy"
NOT_FOUND = 0x0406
NOT_POSSIBLE = 0x0404
_ABOUT_THE_QUEUE = (NOT_FOUND, NOT_POSSIBLE)  # deleted, full or over its quota
_FIRST_CLIENT_ERROR = 0x0400
_FIRST_SERVER_ERROR = 0x0500
_CHUNK_BYTES = 1 << 20

Attributes = dict[str, list[Any]]


class CupsError(PrintProxyError):
    """The server may or may not have acted on the request."""


class DeclinedError(CupsError):
    """The server did not act: it was never reached, or it said no."""

    def __init__(self, message: str, *, transient: bool, status: int | None = None) -> None:
        super().__init__(message)
        self.transient = transient
        self.status = status


class CupsServer:
    def __init__(self, address: str) -> None:
        """`address` is the path of a socket, or HOST[:PORT]."""
        self._address = address
        socket_path = address if address.startswith("/") else None
        url = httpx.URL(f"http://{'localhost' if socket_path else address}")
        # No connection is kept: one that died while idle would make the next job doubtful.
        limits = httpx.Limits(max_keepalive_connections=0)
        self._client = httpx.AsyncClient(
            base_url=url.copy_with(port=url.port or 631),
            transport=httpx.AsyncHTTPTransport(uds=socket_path, limits=limits),
            trust_env=False,
        )

    async def ask(
        self,
        operation: Operation,
        queue: str,
        attributes: Sequence[Attribute] = (),
        job_attributes: Sequence[Attribute] = (),
        document: Path | None = None,
        silence: float = 5,
    ) -> Attributes:
        """The attributes of the answer, from all its groups."""
        path = f"/printers/{quote(queue, safe='')}"
        preamble = [
            Attribute("attributes-charset", Tag.CHARSET, ["utf-8"]),
            Attribute("attributes-natural-language", Tag.NATURAL_LANGUAGE, ["en"]),
            Attribute("printer-uri", Tag.URI, [f"ipp://localhost{path}"]),
            Attribute("requesting-user-name", Tag.NAME, [USER]),
        ]
        groups = [(Tag.OPERATION_ATTRS, [*preamble, *attributes])]
        if job_attributes:
            groups.append((Tag.JOB_ATTRS, list(job_attributes)))
        request = ippx.encode(ippx.IppMessage((2, 0), operation, 1, groups))
        try:
            # With the length stated, the server discards a document that arrives cut short.
            length = len(request) + (document.stat().st_size if document else 0)
            response = await self._client.post(
                path,
                content=_body(request, document),
                headers={"Content-Type": "application/ipp", "Content-Length": str(length)},
                timeout=httpx.Timeout(silence, connect=5),
            )
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
            raise DeclinedError(f"cannot reach CUPS at {self._address}", transient=True) from error
        except (httpx.HTTPError, OSError) as error:
            cause = str(error) or type(error).__name__
            raise CupsError(f"no answer from CUPS at {self._address}: {cause}") from error
        return _read(response)


async def _body(request: bytes, document: Path | None) -> AsyncIterator[bytes]:
    yield request
    if document:
        with document.open("rb") as file:
            while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
                yield chunk


def _read(response: httpx.Response) -> Attributes:
    if not response.is_success:
        said = f"CUPS answered HTTP {response.status_code} {response.reason_phrase}"
        raise DeclinedError(said, transient=False) if response.is_client_error else CupsError(said)
    try:
        answer = ippx.decode(response.content)
    except ippx.IppDecodeError as error:
        raise CupsError(f"cannot read the answer from CUPS: {error}") from error
    found = {each.name: each.values for _, group in answer.groups for each in group}
    if answer.code >= _FIRST_CLIENT_ERROR:
        said = first(found, "status-message", f"status {answer.code:#06x}")
        transient = answer.code >= _FIRST_SERVER_ERROR or answer.code in _ABOUT_THE_QUEUE
        raise DeclinedError(f"CUPS refused: {said}", transient=transient, status=answer.code)
    return found


def first(attributes: Attributes, name: str, default: Any = None) -> Any:
    """An attribute's first value. IPP's "unknown" and "no-value" count as absent."""
    value = attributes.get(name, [None])[0]
    return default if value is None else value
