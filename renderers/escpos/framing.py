"""Splits a stream into commands by their lengths alone, so data is never read as commands."""

import re

from renderers.escpos.commands import COMMANDS, Command, Support

TEXT = Command("text", 0, Support.DRAWN, "Characters")
IGNORED = Command("ignored", 0, Support.SKIPPED, "Control bytes that printers ignore")
DISPLAY = Command("display", 0, Support.SKIPPED, "For the customer display")
UNKNOWN = Command("unknown command", 0, Support.UNSUPPORTED, "")
UNFINISHED = Command("command", 0, Support.UNSUPPORTED, "")

_BY_PREFIX = {command.prefix: command for command in COMMANDS}
_STEMS = {prefix[:length] for prefix in _BY_PREFIX for length in range(1, len(prefix))}
_INTRODUCERS = b"\x1b\x1c\x1d"
_IDLE_BYTES = bytes(set(range(32)) - {prefix[0] for prefix in _BY_PREFIX})
_PLAIN = re.compile(rb"[\x20-\xff]{1,4096}|[%s]+" % re.escape(_IDLE_BYTES))
# A deselected printer obeys only these; the last two choices are their starts, cut off.
_HEARD_WHILE_DESELECTED = re.compile(rb"\x1b=|\x10\x14|[\x1b\x10]\Z|\Z")


def frame(data: bytes, at: int, selected: bool = True) -> tuple[Command, int, int]:
    """The command at `at`, where its arguments start, and where it ends.

    It ends beyond `data` if it is cut off.
    """
    if not selected:
        heard = _HEARD_WHILE_DESELECTED.search(data, at)
        if heard and heard.start() > at:
            return DISPLAY, at, heard.start()
    if plain := _PLAIN.match(data, at):
        return TEXT if data[at] >= 32 else IGNORED, at, plain.end()
    start = at + 1
    while (prefix := data[at:start]) in _STEMS:
        if start == len(data):
            return UNFINISHED, start, start + 1
        start += 1
    command = _BY_PREFIX.get(prefix)
    if command is None:
        start -= 1
        command = _BY_PREFIX.get(prefix[:-1])
    if command is None:
        return (UNKNOWN, at, at + 2) if data[at] in _INTRODUCERS else (IGNORED, at, at + 1)
    if isinstance(command.arguments, int):
        return command, start, start + command.arguments
    try:
        return command, start, command.arguments(data, start)
    except IndexError:
        return command, start, len(data) + 1
