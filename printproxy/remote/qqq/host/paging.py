"""Keyset pagination. A cursor says where a list stopped, never whose list it is."""

import base64
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from sqlite3 import Row

from printproxy.remote.qqq.wire.conventions import Closed, MalformedError, RefusedError, Revision

LARGEST_PAGE = 200


class Cursor(Closed):
    of: str
    position: Revision
    name: str = ""


@dataclass(frozen=True)
class Page:
    of: str  # which kind of list
    limit: int
    cursor: Cursor | None

    @classmethod
    def asked(cls, query: Mapping[str, str], of: str, parameter: str, default: int) -> "Page":
        limit = query.get("limit", str(default))
        if not (limit.isdecimal() and len(limit) < 10 and 1 <= int(limit) <= LARGEST_PAGE):
            raise RefusedError(400, f"limit must be a number from 1 to {LARGEST_PAGE}")
        if parameter not in query:
            return cls(of, int(limit), None)
        try:
            cursor = Cursor.parse(base64.urlsafe_b64decode(query[parameter] + "=="))
        except (ValueError, MalformedError):
            cursor = None
        if not cursor or cursor.of != of:
            raise RefusedError(400, f"{parameter} is not a cursor of this list")
        return cls(of, int(limit), cursor)

    @property
    def before(self) -> int:
        return self.cursor.position if self.cursor else 2**63 - 1

    def cut(self, rows: Iterable[Row], name: str | None = None) -> tuple[list[Row], str | None]:
        """This page's rows and the next page's cursor. `name` is a column that sorts first."""
        kept: list[Row] = []
        for row in rows:
            if len(kept) == self.limit:
                last = kept[-1]
                end = Cursor(of=self.of, position=last["position"], name=last[name] if name else "")
                return kept, base64.urlsafe_b64encode(end.text().encode()).decode().rstrip("=")
            kept.append(row)
        return kept, None
