"""Decides which of the clock's settings to believe. It reads no file and no clock.

Within one boot, the time since boot ties all moments together, so one right setting of the wall
clock dates them all. Between boots there is only their order.

Within one boot, we believe:

1. A setting that a time server confirmed. One made by hand afterwards is taken to be wrong.
2. With no time server, the latest. An earlier one that stood for a week is believed too, so that
   setting the clock cannot move months of history.
3. Never one before 2010, or one by which the boot began before the previous boot ended.
4. Not the one that the machine woke with, if it has no hardware clock and its clock was set in the
   boot before.

The others are corrected by the next that is believed, or else the last. A boot with no believable
setting is of unknown time. So is one that a later boot shows to have been dated in the future.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from printproxy.system.clock import SMALLEST_STEP_MS, Reading, Source

DAY_MS = 86_400_000
EARLIEST_MS = 1_262_304_000_000  # 2010: a clock that has lost its time wakes in 1970 or 2000
SETTLED_MS = 7 * DAY_MS
DRIFT = 1e-4  # of a poor crystal
_RTC_ROUNDING_MS = 1000


@dataclass
class Setting:
    """A part of a boot in which nobody set the clock. Its ends are times since boot."""

    booted_ms: int
    source: Source
    first_ms: int
    last_ms: int

    def matches(self, booted_ms: int) -> bool:
        return abs(booted_ms - self.booted_ms) <= SMALLEST_STEP_MS

    @property
    def is_synchronised(self) -> bool:
        return self.source == Source.NTP and self.booted_ms >= EARLIEST_MS


@dataclass
class Boot:
    id: str
    offset: int  # of its first record in the ledger
    settings: list[Setting] = field(default_factory=list)
    jobs: int = 0  # that have files

    def note(self, reading: Reading) -> None:
        last = self.settings[-1] if self.settings else None
        if last and last.matches(reading.booted_ms):
            last.last_ms = max(last.last_ms, reading.uptime_ms)
            last.source = Source.NTP if reading.source == Source.NTP else last.source
        else:
            uptime = reading.uptime_ms
            self.settings.append(Setting(reading.booted_ms, reading.source, uptime, uptime))

    @property
    def length_ms(self) -> int:
        return self.settings[-1].last_ms


@dataclass
class JudgedBoot:
    boot: Boot
    believed: list[Setting]  # empty if its true time is unknown
    # If it is unknown: the earliest and the latest that it can have started.
    earliest_ms: int | None = None
    latest_ms: int | None = None

    def shift_ms(self, booted_ms: int, uptime_ms: int) -> int:
        """What to add to a time that was read then. For an unknown one, the least that fits."""
        if not self.believed:
            fitting = booted_ms if self.latest_ms is None else min(booted_ms, self.latest_ms)
            if booted_ms < EARLIEST_MS and self.earliest_ms is None:
                fitting = self.latest_ms or booted_ms
            return max(fitting, self.earliest_ms or fitting) - booted_ms
        if any(setting.matches(booted_ms) for setting in self.believed):
            return 0
        later = (setting for setting in self.believed if setting.last_ms >= uptime_ms)
        right = next(later, self.believed[-1])
        error = right.booted_ms - booted_ms
        # Drift builds up slowly, so undoing all of it would make the older times worse.
        return 0 if is_drift(error, max(right.first_ms, uptime_ms)) else error

    @property
    def start_ms(self) -> int:
        return self.believed[0].booted_ms

    @property
    def end_ms(self) -> int:
        return self.believed[-1].booted_ms + self.boot.length_ms

    @property
    def is_synchronised(self) -> bool:
        return self.believed[-1].is_synchronised

    @property
    def had_its_clock_set(self) -> bool:
        return self.is_synchronised or self.believed[0] is not self.boot.settings[0]


def is_drift(step_ms: int, uptime_ms: int) -> bool:
    return abs(step_ms) <= DRIFT * uptime_ms


def judge(boots: Iterable[Boot]) -> list[JudgedBoot]:
    judged: list[JudgedBoot] = []
    known: list[JudgedBoot] = []
    for boot in boots:
        for wrong in _ahead_of(boot.settings[-1], known):
            known.pop()
            wrong.believed = []
        judged.append(JudgedBoot(boot, _believed(boot, known[-1] if known else None)))
        if judged[-1].believed:
            known.append(judged[-1])
    _bound_the_unknown(judged)
    return judged


def _believed(boot: Boot, before: JudgedBoot | None) -> list[Setting]:
    if synchronised := [setting for setting in boot.settings if setting.is_synchronised]:
        return synchronised
    floor = before.end_ms - _RTC_ROUNDING_MS if before else EARLIEST_MS
    possible = [setting for setting in boot.settings if setting.booted_ms >= floor]
    first = boot.settings[0]
    if before and before.had_its_clock_set and first.source == Source.NONE:
        # This machine keeps no time while it is off, so it woke at the hour of its last shutdown.
        possible = [setting for setting in possible if setting is not first]
    settled = [one for one in possible[:-1] if one.last_ms - one.first_ms >= SETTLED_MS]
    return settled + possible[-1:]


def _ahead_of(setting: Setting, known: list[JudgedBoot]) -> list[JudgedBoot]:
    """The latest boots, if it is likelier that their clock was ahead than that this is behind."""
    ahead: list[JudgedBoot] = []
    for earlier in reversed(known):
        margin = 0 if setting.is_synchronised else DAY_MS
        if earlier.is_synchronised or earlier.start_ms <= setting.booted_ms + margin:
            if earlier.end_ms > setting.booted_ms and not setting.is_synchronised:
                return []
            break
        ahead.append(earlier)
    is_brief = sum(one.boot.length_ms for one in ahead) < SETTLED_MS
    return (
        ahead if setting.is_synchronised or (is_brief and setting.booted_ms >= EARLIEST_MS) else []
    )


def _bound_the_unknown(judged: list[JudgedBoot]) -> None:
    floor = ceiling = None
    for one in judged:
        if one.believed:
            floor = one.end_ms
        elif floor is not None:
            one.earliest_ms, floor = floor, floor + one.boot.length_ms
    for one in reversed(judged):
        if one.believed:
            ceiling = one.start_ms
        elif ceiling is not None:
            one.latest_ms = ceiling = ceiling - one.boot.length_ms
