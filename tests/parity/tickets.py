"""Tickets that can be told apart on paper, down to the single row."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

INITIALIZE, SELECT_CODE_PAGE, FEED_AND_CUT = b"\x1b@", b"\x1bt", b"\x1bd\x04\x1dV\x00"


@dataclass(frozen=True)
class Ticket:
    label: str
    at: float  # seconds into the schedule
    rows: int
    pauses: tuple[float, ...] = ()  # what they separate depends on the till's habit
    link_drop: float = 0  # seconds for which the till's link fails while it sends this
    drops_midway: bool = False  # or else just before the first byte

    @property
    def mark(self):
        """Starts every row, so that any piece of the ticket can be traced."""
        return f"<{self.label}>".encode()

    @cached_property
    def body(self):
        rows = (self.mark + b" %03d Caff\x8a e cornetto 2,50\n" % n for n in range(self.rows))
        return b"".join(rows) + FEED_AND_CUT

    def is_whole_on(self, paper):
        return self.body in paper

    def copies_on(self, paper):
        """Of its most repeated row, so that half a ticket sent again counts too."""
        rows = Counter(re.findall(re.escape(self.mark) + rb" \d{3}", paper))
        return max(rows.values(), default=0)

    def code_page_on(self, paper):
        """The one in force where its last whole copy starts. The printer's default is 0."""
        before = paper[: paper.rindex(self.body)]
        selected = before.rfind(SELECT_CODE_PAGE)
        return before[selected + 2] if selected > before.rfind(INITIALIZE) else 0
