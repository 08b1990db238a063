"""Results on their way to the controller, across streams and restarts."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

import structlog
from google.protobuf import json_format

from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.jobs.job import Outcome
from printproxy.remote.jobs.journal import Journal, JournalEntry
from printproxy.remote.jobs.outbox import Message
from printproxy.system.database import DatabaseError

log = structlog.get_logger()

_CROSSING_SECONDS = 1  # a message that arrives sooner may have left before ours was read
_MAX_UNCONFIRMED = 1000


class Results:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: deque[tuple[pb.PrintResult, str | None]] = deque()  # with its outbox id
        self._unconfirmed: deque[tuple[pb.PrintResult, float]] = deque(maxlen=_MAX_UNCONFIRMED)
        self._added = asyncio.Event()

    @property
    def all_written(self) -> bool:
        return not self._waiting

    async def load(self) -> None:
        for message in await self._journal.outbox.pending():
            self._add(_parse(message.body), message.id)

    async def finish(self, outcome: Outcome, result: pb.PrintResult) -> None:
        """Record a job's result, then send it."""
        body = json_format.MessageToDict(result)
        message = Message(str(uuid.uuid4()), "result", result.request_id, body)
        try:
            await self._journal.finish(result.request_id, outcome, message, details=body)
        except DatabaseError as error:
            # The journal still holds the job, so it cannot print again.
            log.error("result_not_recorded", request_id=result.request_id, error=str(error))
        self._add(result, message.id)

    def repeat(self, entry: JournalEntry) -> None:
        self._add(_parse(entry.details), None)

    def refuse(self, result: pb.PrintResult) -> None:
        """Answer an instruction that has no place in the journal."""
        self._add(result, None)

    async def deliver(self, write: Callable[[pb.ClientMessage], Awaitable[None]]) -> None:
        """Write results to one stream until it fails."""
        while True:
            while not self._waiting:
                self._added.clear()
                await self._added.wait()
            result, message_id = self._waiting[0]
            await write(pb.ClientMessage(result=result))
            self._waiting.popleft()
            self._unconfirmed.append((result, time.monotonic()))
            if message_id:
                try:
                    await self._journal.outbox.acknowledge(message_id)
                except DatabaseError as error:
                    log.error("outbox_not_updated", error=str(error))

    def controller_heard(self) -> None:
        """Nothing acknowledges a result, but the connection has outlived those written earlier."""
        earlier = time.monotonic() - _CROSSING_SECONDS
        while self._unconfirmed and self._unconfirmed[0][1] < earlier:
            self._unconfirmed.popleft()

    def stream_ended(self, connection_broke: bool) -> None:
        if connection_broke:
            self._waiting.extendleft((result, None) for result, _ in reversed(self._unconfirmed))
        self._unconfirmed.clear()

    def _add(self, result: pb.PrintResult, message_id: str | None) -> None:
        self._waiting.append((result, message_id))
        self._added.set()


def _parse(body: dict[str, Any]) -> pb.PrintResult:
    return json_format.ParseDict(body, pb.PrintResult())
