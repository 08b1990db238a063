"""Takes the document out of a submission's JSON as it arrives.

A JSON parser would hold a 100 MiB document three times over: as body, as string and decoded.
Here only the other fields are kept, with a marker where the document stood, and they get the
ordinary parser. Finding the marker there proves that the right string was taken out.
"""

import base64
import json
import re
from collections.abc import AsyncIterable, AsyncIterator
from typing import TypeVar

from printproxy.remote.qqq.wire.conventions import RefusedError, new_id
from printproxy.remote.qqq.wire.jobs import Submission

S = TypeVar("S", bound=Submission)

OTHER_FIELDS_BYTES = 64 << 10
_OPENING = re.compile(rb'[{,]\s*"contentBase64"\s*:\s*"')
_UNFINISHED_ESCAPE = re.compile(rb"\\(u[0-9a-fA-F]{0,3})?\Z")


class Upload:
    def __init__(self) -> None:
        self._marker = new_id()
        self._fields = b""
        self._opened = self._closed = self._padded = False
        self._escaped = b""  # of the JSON string, cut off inside an escape
        self._encoded = b""  # of the base64, short of a group of four

    async def document(self, body: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        async for chunk in body:
            if not self._opened:
                chunk = self._seek_opening(chunk)
            if self._opened and not self._closed:
                inside, quote, chunk = chunk.partition(b'"')
                self._closed = bool(quote)
                yield self._decode(inside)
            self._fields += chunk
            if len(self._fields) > OTHER_FIELDS_BYTES:
                raise RefusedError(413, "the fields beside contentBase64 are too large")

    def request(self, kind: type[S]) -> S:
        """The other fields, once `document` has run out."""
        request = kind.parse(self._fields)
        if request.content_base64 != self._marker:
            raise RefusedError(400, "contentBase64 must appear once, with its name unescaped")
        return request

    def _seek_opening(self, chunk: bytes) -> bytes:
        """Returns what follows the string's opening quote."""
        self._fields += chunk
        if not (opening := _OPENING.search(self._fields)):
            return b""
        self._opened = True
        rest = self._fields[opening.end() :]
        self._fields = self._fields[: opening.end()] + f'{self._marker}"'.encode()
        return rest

    def _decode(self, piece: bytes) -> bytes:
        piece, self._escaped = self._escaped + piece, b""
        if not self._closed and (cut := _UNFINISHED_ESCAPE.search(piece, max(len(piece) - 5, 0))):
            piece, self._escaped = piece[: cut.start()], cut[0]
        try:
            if b"\\" in piece:  # PHP writes \/, .NET \u002B and Gson \u003d
                piece = json.loads(b'"%b"' % piece).encode()
            piece = self._encoded + piece
            whole = len(piece) if self._closed else len(piece) - len(piece) % 4
            piece, self._encoded = piece[:whole], piece[whole:]
            if piece and (self._padded or piece.endswith(b"===")):
                raise ValueError("more follows the padding")
            self._padded |= piece.endswith(b"=")
            return base64.b64decode(piece, validate=True)
        except ValueError:
            raise RefusedError(400, "contentBase64 is not base64 on one line") from None
