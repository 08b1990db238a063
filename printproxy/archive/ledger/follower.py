"""Reads a ledger's events: onwards as it grows, backwards, or at known places.

With a keyring, only authentic records are given. Without one, none is checked.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from printproxy.archive.ledger import reader, records
from printproxy.archive.ledger.events import Event, event_of
from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.reader import Cursor
from printproxy.system import disk


class Follower:
    """Whatever is derived from a ledger keeps one of these, or its `cursor`."""

    def __init__(
        self, layout: Layout, keyring: Keyring | None, cursor: Cursor | None = None
    ) -> None:
        self._layout, self._keyring = layout, keyring
        self._cursor = cursor or Cursor()
        self._last_line: bytes | None = None  # hashed only when the cursor is asked for
        self._offset = self._cursor.offset
        # If any is given, a line with none of them is passed over unparsed. See `records.marker`.
        self.markers: tuple[bytes, ...] = ()
        self.follows_a_gap = False  # records are missing or damaged just before the latest event
        self._passed_damage = False

    @classmethod
    def from_the_end(cls, layout: Layout, keyring: Keyring | None) -> "Follower":
        last = next(reader.records_backward(layout.ledger), None)
        return cls(layout, keyring, Cursor.after(last) if last else None)

    @property
    def cursor(self) -> Cursor:
        """Just after the last line read."""
        if self._last_line is not None:
            self._cursor = Cursor(self._offset, records.line_hash(self._last_line))
            self._last_line = None
        return self._cursor

    def start_over_if_cut(self, *, after_time: str = "") -> bool:
        """True if the ledger no longer holds what was read: it was restored, cut short or removed.

        It is then read from its start, or from the first record later than `after_time`.
        """
        if self.cursor.holds_in(self._layout.ledger):
            return False
        earlier = newest_events(self._layout, self._keyring) if after_time else ()
        last = next((event for event in earlier if event.at <= after_time), None)
        self._cursor = Cursor.after(last) if last else Cursor()
        self._offset = self._cursor.offset
        return True

    def read(self, end: int | None = None) -> Iterator[Event]:
        """The events that are new, up to that offset. A line still being written is left."""
        for offset, line in reader.lines(self._layout.ledger, self._offset):
            is_whole = line.endswith(b"\n") or len(line) >= reader.MAX_LINE
            if not is_whole or (end is not None and offset >= end):
                return
            is_wanted = not self.markers or any(marker in line for marker in self.markers)
            event = event_in(line, offset, self._keyring) if is_wanted else None
            if event:
                is_linked = event.prev == self.cursor.hash and not self._passed_damage
                self.follows_a_gap = event.type == "break" or not is_linked
            self._passed_damage = is_wanted and not event
            self._offset, self._last_line = offset + len(line), line
            if event:
                yield event


def newest_events(
    layout: Layout,
    keyring: Keyring | None,
    containing: bytes = b"",
    *,
    lacking: bytes | None = None,
) -> Iterator[Event]:
    """`containing` and `lacking` pass over lines without parsing them."""
    for offset, line in reader.lines_backward(layout.ledger):
        is_wanted = containing in line and not (lacking and lacking in line)
        if is_wanted and (event := event_in(line, offset, keyring)):
            yield event


def events_at(layout: Layout, keyring: Keyring | None, offsets: Iterable[int]) -> list[Event]:
    found = []
    with suppress(FileNotFoundError), disk.open_to_read(layout.ledger) as ledger:
        for offset in offsets:
            ledger.seek(offset)
            found.append(event_in(ledger.readline(reader.MAX_LINE), offset, keyring))
    return list(filter(None, found))


def event_in(line: bytes, offset: int, keyring: Keyring | None) -> Event | None:
    record = records.parse(line, offset)
    return event_of(record) if record and (not keyring or record.is_authentic(keyring)) else None
