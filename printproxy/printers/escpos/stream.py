"""Follows one connection's bytes, however they are chunked, to find its cuts and its modes.

Commands are told from data by their lengths, so the bytes of a cut inside a picture are no cut.
"""

import re
from enum import Enum, auto

from printproxy.printers.escpos.modes import MOST_BYTES, ModeCommands, within_limit
from renderers.escpos import framing
from renderers.escpos.commands import Command, Support
from renderers.foreign import language_of

MOST_UNKNOWN_COMMANDS = 8  # in one ticket; more mean some other language
LONGEST_UNFRAMED = 1 << 20
TEAR_OFF_LINES, DOTS_A_LINE = 4, 30


class Ending(Enum):
    """Where the bytes so far have left the paper."""

    AT_REST = auto()  # nothing has been printed since the last cut, if at all
    TORN_OFF = auto()  # fed out with no cut, as for a printer that has no cutter
    MID_TICKET = auto()
    UNKNOWN = auto()  # not ESC/POS, or not addressed to the printer


_CUTS = {"GS V", "GS ( V", "ESC i", "ESC m"}
_PULSES = {"ESC p", "DLE DC4 SOH"}
_PRINT_NOTHING = {"CR", "FS q", "GS D"}
# The commands that set a mode, with the span of their arguments that says which mode.
_MODES = {
    **{f"ESC {name}": slice(0) for name in "!%+-239=ADEGMRTUVWart{"},
    **{f"FS {name}": slice(0) for name in "!&-.CSW"},
    **{f"GS {name}": slice(0) for name in "!*BHLPWZabfhjwx"},
    **dict.fromkeys(("ESC SP", "DC2 ;"), slice(0)),
    **dict.fromkeys(("ESC c", "ESC ?"), slice(1)),
    **dict.fromkeys(("FS ( A", "FS ( C", "FS ( e", "GS ( K", "GS ( N"), slice(2, 3)),
    "ESC &": slice(3),
}
_SYMBOL_SETTINGS = range(65, 73)
_GRAPHICS_THAT_PRINT = (2, 50, 69, 85, 112, 113)
# One match for a page of text, rather than two frames for each line.
_LINES = re.compile(rb"[\x20-\xff][\n\r\t\x20-\xff]*+")


class Stream:
    def __init__(self, *, is_escpos: bool = True) -> None:
        self.modes = ModeCommands()
        self.marks = 0  # grows with all that prints, feeds or cuts
        self.completed = 0  # receipts that it has cut off, and drawer openings between receipts
        self._is_escpos, self._has_begun = is_escpos, False
        self._has_ink, self._selected = False, True
        self._blank_lines = 0.0
        self._unknown_commands = 0
        self._unframed, self._to_skip = b"", 0
        self._initialised = False
        self._set: dict[bytes, bytes] = {}

    @property
    def inside_command(self) -> bool:
        return bool(self._unframed or self._to_skip)

    @property
    def ending(self) -> Ending:
        if not (self._is_escpos and self._selected):
            return Ending.UNKNOWN
        if self.inside_command or (self._has_ink and self._blank_lines < TEAR_OFF_LINES):
            return Ending.MID_TICKET
        return Ending.TORN_OFF if self._has_ink else Ending.AT_REST

    def feed(self, data: bytes) -> ModeCommands:
        """Returns the modes that these bytes set."""
        if not self._has_begun and language_of(data):
            self._is_escpos = False
        self._has_begun = True
        self._initialised, self._set = False, {}
        at = min(self._to_skip, len(data))
        self._to_skip -= at
        self.marks += bool(self.inside_command or at or not self._is_escpos)
        data, self._unframed = self._unframed + data, b""
        while at < len(data) and self._is_escpos:
            at = self._next(data, at)
        changes = ModeCommands(self._initialised, within_limit(self._set))
        self.modes = self.modes.then(changes)
        return changes

    def _next(self, data: bytes, at: int) -> int:
        if self._selected and (lines := _LINES.match(data, at)):
            self._print()
            tail = data[max(at, lines.end() - 4 * TEAR_OFF_LINES) : lines.end()]
            self._blank_lines = tail[len(tail.rstrip()) :].count(b"\n")
            return lines.end()
        command, start, end = framing.frame(data, at, self._selected)
        # One byte short may also mean that the length cannot be told yet.
        if end == len(data) + 1 or (end > len(data) and end - at <= MOST_BYTES):
            self._unframed = data[at:]
            self._is_escpos = len(self._unframed) <= LONGEST_UNFRAMED
            return end
        self._to_skip = max(end - len(data), 0)
        self._obey(command, data[at:start], data[start : min(end, start + MOST_BYTES)], end - at)
        return end

    def _obey(self, command: Command, prefix: bytes, arguments: bytes, length: int) -> None:
        name = command.name
        if name == "ESC @":
            self._initialised, self._set = True, {}
        elif name in _PULSES:
            self.completed += not self._has_ink
        elif name in _CUTS:
            self.completed += self._has_ink
            self.marks, self._has_ink, self._unknown_commands = self.marks + 1, False, 0
        elif (lines := _lines_fed(name, arguments)) is not None:
            self.marks, self._blank_lines = self.marks + 1, self._blank_lines + lines
        elif (which := _mode_set(name, arguments)) is not None:
            self._set.pop(prefix + which, None)
            if length <= MOST_BYTES:
                self._set[prefix + which] = prefix + arguments
            if name == "ESC =":
                self._selected = bool(arguments[0] & 1)
        elif command is framing.UNKNOWN:
            self._unknown_commands += 1
            self._is_escpos = self._unknown_commands <= MOST_UNKNOWN_COMMANDS
        elif _prints(command, arguments):
            self._print()

    def _print(self) -> None:
        self.marks, self._has_ink, self._blank_lines = self.marks + 1, True, 0


def _lines_fed(name: str, arguments: bytes) -> float | None:
    if name == "LF":
        return 1
    if name in ("ESC d", "ESC J"):
        return arguments[0] / (DOTS_A_LINE if name == "ESC J" else 1)
    return None


def _mode_set(name: str, arguments: bytes) -> bytes | None:
    """What tells this mode from the others that the same command sets, if it sets one."""
    if name == "GS ( k" and len(arguments) > 3 and arguments[3] in _SYMBOL_SETTINGS:
        return arguments[2:4]
    return arguments[_MODES[name]] if name in _MODES else None


def _prints(command: Command, arguments: bytes) -> bool:
    """Or leaves something half prepared, which another till's ticket would spoil."""
    if command.name in ("GS ( L", "GS 8 L"):
        function = arguments[3:4] if command.name == "GS ( L" else arguments[5:6]
        return not function or function[0] in _GRAPHICS_THAT_PRINT
    return command.support is not Support.SKIPPED and command.name not in _PRINT_NOTHING
