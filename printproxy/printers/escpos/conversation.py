"""The latest request on a printer's connection, and what it has answered since."""

from printproxy.printers.escpos.health import kinds_of_reply
from printproxy.printers.escpos.requests import count_requests

SAMPLE_BYTES = 64
# A printer that has answered some of several requests may not know the others.
NEXT_ANSWER_SECONDS = 0.1


class Conversation:
    def __init__(self) -> None:
        self.request = self.reply = b""
        self._asked_at = self._answered_at = 0.0

    @property
    def has_asked(self) -> bool:
        return count_requests(self.request) > 0

    @property
    def has_real_time_answer(self) -> bool:
        return "real_time" in kinds_of_reply(self.reply)

    def sent(self, data: bytes, now: float) -> None:
        earlier = b"" if self.reply else self.request
        if not count_requests(earlier):
            self._asked_at = now
        self.request, self.reply = (earlier + data[-SAMPLE_BYTES:])[-SAMPLE_BYTES:], b""

    def received(self, data: bytes, now: float) -> None:
        self.reply, self._answered_at = (self.reply + data[-SAMPLE_BYTES:])[-SAMPLE_BYTES:], now

    def unanswered_for(self, now: float) -> float | None:
        """None unless the printer still owes an answer."""
        answers = sum(kind != "automatic" for kind in kinds_of_reply(self.reply))
        if answers >= count_requests(self.request):
            return None
        if answers and now - self._answered_at >= NEXT_ANSWER_SECONDS:
            return None
        return now - self._asked_at
