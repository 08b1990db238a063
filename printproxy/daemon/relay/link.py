"""One connection to the printer: what it says on it, and how it is ended."""

import time
from collections.abc import Awaitable, Callable

from printproxy.daemon.relay import rules
from printproxy.daemon.relay.peer import BY_PROXY, FIN, Peer
from printproxy.daemon.relay.wakeup import Wakeup
from printproxy.printers.device import DeviceState

# Nothing announces an acknowledgment, so it has to be looked for, soon at first.
FIRST_LOOK, LOOK_SECONDS = 0.001, 0.05
# A FIN that is lost later than this after a ticket says nothing about that ticket.
PROMPT_FIN_SECONDS = 3.0


class Link:
    def __init__(self, peer: Peer, printer: DeviceState, changed: Wakeup) -> None:
        self.peer, self.conversation = peer, printer.new_conversation()
        self.has_ended = False  # the printer will say no more
        self.was_idle_at_end = False
        self.is_expendable = True  # it carries nothing that prints
        self._printer, self._changed = printer, changed
        self._last_sent = self._last_reply = time.monotonic()
        self._earlier_sent = self._last_sent
        self._sent_by_then = 0
        self.may_stay_open_there = False  # closed here, and the printer may not have heard
        self._is_closing = False  # we have sent FIN, after a turn
        self._fin_was_prompt = False
        self._relaying = False
        self._pause = FIRST_LOOK

    @property
    def is_behind(self) -> bool:
        return self.peer.acknowledged < self.peer.sent

    @property
    def awaits_fin(self) -> bool:
        """The printer has acknowledged all of a turn and our FIN, but has sent no FIN."""
        return self._is_closing and self.peer.close_kind != FIN and not self.peer.has_unacknowledged

    @property
    def may_yet_end(self) -> bool:
        """The printer has acknowledged all, our FIN too, and has not closed its own side."""
        peer = self.peer
        return peer.has_sent_fin and not (peer.close_kind or peer.has_unacknowledged)

    @property
    def was_reset_unanswered(self) -> bool:
        is_owed = self.conversation.unanswered_for(time.monotonic()) is not None
        return is_owed and self.peer.was_reset

    @property
    def was_reset_in_closing(self) -> bool:
        """Our FIN came right behind the turn's bytes, and was met by a reset."""
        return self._fin_was_prompt and self.peer.was_reset

    @property
    def close_kind(self) -> str | None:
        return self.peer.close_kind or (BY_PROXY if self._is_closing else None)

    def quiet_for(self, now: float) -> float:
        return now - max(self._last_sent, self._last_reply)

    def about_to_send(self, data: bytes) -> None:
        """Before the flush, so that the reply cannot overtake this."""
        self._earlier_sent, self._last_sent = self._last_sent, time.monotonic()
        self._sent_by_then, self._pause = self.peer.sent, FIRST_LOOK
        self.conversation.sent(data, self._last_sent)

    async def wait(self) -> None:
        """Until something may have changed."""
        is_expecting = self.peer.has_unacknowledged
        await self._changed.wait(self._pause if is_expecting else LOOK_SECONDS)
        if is_expecting:
            self._pause = min(self._pause * 2, LOOK_SECONDS)

    async def listen(self, on_reply: Callable[[bytes], Awaitable[object]] | None = None) -> None:
        """Read the printer to its end."""
        while reply := await self.peer.receive(1 << 16):
            self._relaying = True
            self.conversation.received(reply, time.monotonic())
            request, replies = self.conversation.request, self.conversation.reply
            if on_reply:
                await on_reply(reply)
            self._relaying, self._last_reply = False, time.monotonic()
            self._printer.heard(request, replies, self._last_reply)
            self._changed.wake()
        self._note_end()
        self._changed.wake()

    async def until_acknowledged(self) -> None:
        """Half-close, and wait with no limit: the printer may be out of paper.

        Closing sooner would let one status byte from the printer destroy what is still queued.
        """
        self.peer.half_close()
        self._is_closing = True
        self._fin_was_prompt = time.monotonic() - self._last_sent < PROMPT_FIN_SECONDS
        while self.is_behind and not self.peer.lost:
            await self.wait()

    async def tail(self, time_left: Callable[[float, float], float]) -> None:
        """Wait for replies. `time_left` is given the seconds so far, and those of silence."""
        began = time.monotonic()
        while not (self.has_ended or self.peer.lost):
            now = time.monotonic()
            silence = 0 if self._relaying else now - max(began, self._last_reply)
            if (left := time_left(now - began, silence)) <= 0:
                return
            await self._changed.wait(min(left, LOOK_SECONDS))

    async def until_fin_arrives(self) -> None:
        """A printer that missed our FIN, out of range, would serve nobody else once it is back."""
        self.peer.half_close()
        while self.peer.has_unacknowledged and not self.peer.lost:
            await self.wait()

    def give_up(self) -> None:
        self.close()
        self._changed.wake()

    def close(self) -> None:
        peer = self.peer
        self.may_stay_open_there |= not peer.lost and bool(
            peer.has_unacknowledged or peer.silent_for
        )
        peer.keep_trying_once_closed()
        # The reset discards what is queued, which could otherwise mix with the next job.
        peer.close(with_reset=peer.has_unacknowledged)

    def _note_end(self) -> None:
        is_flushing = self.peer.sent == self._sent_by_then
        last_sent = self._earlier_sent if is_flushing else self._last_sent
        quiet_for = time.monotonic() - max(last_sent, self._last_reply)
        self.has_ended = True
        self.was_idle_at_end = quiet_for >= rules.IDLE_CLOSE and not self.is_behind
        if self.was_idle_at_end:
            self.peer.broken = True  # so that bytes whose flush is under way wait for a new link
        if self.peer.close_kind == FIN:
            self._printer.habits.sends_fin = True
            self._printer.is_reading()
