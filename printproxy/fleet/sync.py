"""One run of `fleet sync`: for each site, from its copy to its mirror to the tables."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from printproxy.archive.ledger.findings import Finding
from printproxy.archive.offsite import health
from printproxy.archive.offsite.audit import STORE
from printproxy.archive.offsite.batch import checkpoint_name
from printproxy.archive.offsite.bucket import Bucket, Stored
from printproxy.archive.offsite.health import HealthReport, Received, Setup
from printproxy.archive.proof import signing
from printproxy.archive.upkeep.verify import Progress
from printproxy.fleet import sites
from printproxy.fleet.mirror import Mirror, Pull
from printproxy.fleet.parquet import Engine
from printproxy.fleet.place import Place
from printproxy.fleet.publishing import Publisher, files_of
from printproxy.fleet.site_settings import settings_for
from printproxy.fleet.sites import SiteAlert, SiteRecord
from printproxy.receipts.store.store import ReceiptStore
from printproxy.settings.offsite import SITE_NAME
from printproxy.system import clock, disk, state_file
from printproxy.system.errors import PrintProxyError, UsageError
from printproxy.system.locks import BusyError, only_instance
from printproxy.system.period import Calendar, site_calendar, use_calendar

MOST_FLAWS = 5


class Shard(NamedTuple):
    number: int = 1
    of: int = 1

    def has(self, site: str) -> bool:
        """By its name alone, so that a new site moves no other."""
        return int.from_bytes(hashlib.sha256(site.encode()).digest()) % self.of == self.number - 1


class Synced(NamedTuple):
    record: SiteRecord
    packs: int = 0
    days: int = 0
    is_replaced: bool = False


@dataclass(frozen=True)
class Sync:
    root: Bucket
    keys: Mapping[str, signing.PublicKey]
    mirrors: Path
    place: Place
    progress: Progress = lambda *_: None

    def run(self, shard: Shard) -> list[Synced]:
        """Trouble with one site is in its record, and holds up no other."""
        if odd := [name for name in self.keys if not SITE_NAME.fullmatch(name)]:
            raise UsageError(f"{odd[0]}.pem is not named for a site: use its OFFSITE_SITE")
        names = {*self.keys, *self.root.sites()}
        sites.save_roster(self.place, names)
        for name in filter(shard.has, sites.recorded_names(self.place) - names):
            self._withdraw(name)
            self.place.remove(sites.file_of(name))
        # Those of the other shards too, since one of them may have replaced one of ours.
        records = {one.name: one for one in sites.read_sites(self.place, names)}
        done: dict[str, Synced] = {}

        def sync(name: str) -> None:
            try:
                done[name] = self._sync_site(records[name], records.values(), engine)
            except BusyError as busy:
                done[name] = Synced(records[name].model_copy(update={"error": str(busy)}))
            records[name] = done[name].record

        with closing(Engine()) as engine:
            for name in filter(shard.has, list(records)):
                sync(name)
            for site in sites.with_successors(list(records.values())):
                if site.goes_on_as and site.as_of and shard.has(site.name):
                    sync(site.name)  # its successor was first read after it
        return list(done.values())

    def _sync_site(
        self, before: SiteRecord, others: Iterable[SiteRecord], engine: Engine
    ) -> Synced:
        if (name := before.name) not in self.keys:
            record = SiteRecord(name=name, has_key=False, synced_at=clock.stamp())
            sites.save_site(self.place, record)
            self._withdraw(name)
            return Synced(record)
        disk.ensure_folder(folder := self.mirrors / name)
        before = before.model_copy(update={"has_key": True, "error": None})
        with only_instance(folder, "another `fleet sync` is at work on it"):
            try:
                synced = self._update(before, others, Mirror(folder), engine)
            except signing.ProofError as error:
                failed = {"flaws": [str(error)], "more_flaws": 0, "synced_at": clock.stamp()}
                synced = Synced(before.model_copy(update=failed))
            except Exception as error:  # a stolen box can sign anything
                why = str(error) if isinstance(error, PrintProxyError | OSError) else repr(error)
                synced = Synced(before.model_copy(update={"error": why}))
            sites.save_site(self.place, synced.record)
            if synced.is_replaced:
                self._withdraw(name)
        return synced

    def _update(
        self, before: SiteRecord, others: Iterable[SiteRecord], mirror: Mirror, engine: Engine
    ) -> Synced:
        name, started = before.name, clock.stamp()
        bucket, key = self.root.of_site(name), self.keys[name]
        # Before the checkpoints are listed, so that they include any that a report names.
        reports = health.recent(bucket)
        pull = mirror.pull(bucket, key, self.progress)
        keys = pull.history.keys
        received = health.newest(bucket, reports, keys[-1])
        flaws = [*map(_said, pull.flaws), *_report_flaws(reports, received, pull)]
        times = [pull.history.received, received and received.stored.received]
        facts: dict[str, Any] = {
            "synced_at": started,
            "first_key": signing.fingerprint(keys[0]),
            "new_key": None if keys[-1] == key else signing.fingerprint(keys[-1]),
            "flaws": flaws[:MOST_FLAWS],
            "more_flaws": len(flaws[MOST_FLAWS:]),
            "is_unfinished": pull.history.require_last(bucket).unfinished,
            "origins": mirror.origins(),
            "began_at": pull.position.began_at,
            "heard_at": clock.stamp(max(filter(None, times))),
            "as_of": _as_of(pull, received),
        }
        setup, is_first_setup = _setup(mirror, received)
        settings = settings_for(mirror, setup)
        facts |= _of_report(received.report) if received else {}
        facts |= settings.model_dump(include={"timezone", "day_starts_at", "currency"})
        facts["is_zone_assumed"] = not (setup and setup.timezone)
        if sites.successor_of(before.model_copy(update=facts), others):
            no_figures: dict[str, Any] = {"as_of": None, "months": []}
            return Synced(
                before.model_copy(update=facts | no_figures), pull.packs, is_replaced=True
            )
        days = 0
        with _as_on_site(settings.calendar), ReceiptStore(settings, on_its_machine=False) as store:
            if is_first_setup:
                store.discard()  # it was read with a guess at the code pages
            if setup:
                state_file.save(mirror.setup_file, {"setup": setup.model_dump()})
            if facts["as_of"]:
                self._catch_up(name, store)
                publisher = Publisher(name, store, facts["as_of"], self.place, engine)
                days, facts["months"] = publisher.publish(self.progress), publisher.months
        return Synced(before.model_copy(update=facts), pull.packs, days)

    def _catch_up(self, name: str, store: ReceiptStore) -> None:
        def show(share: float) -> bool:
            self.progress(f"{name}: receipts", int(share * 1000), 1000)
            return True

        if store.catch_up(show) < 1:
            raise PrintProxyError(f"the disk of {self.mirrors} is full: free some space")

    def _withdraw(self, name: str) -> None:
        """With no key its erasures could not be followed, and once replaced it would count twice.

        The mirror can bring it back.
        """
        for file in files_of(name, self.place):
            self.place.remove(file)


def _setup(mirror: Mirror, received: Received | None) -> tuple[Setup | None, bool]:
    """And whether it is the first. The last is kept, since the store may expire old reports."""
    kept = state_file.load(mirror.setup_file).get("setup")
    if received:
        return received.report.setup, not kept
    return (Setup.model_validate(kept) if kept else None), False


def _as_of(pull: Pull, received: Received | None) -> str | None:
    """A quiet site makes few checkpoints, but its reports say that there was nothing to send."""
    copied_at = pull.position.copied_at
    if not (copied_at and received and received.report.is_copied):
        return copied_at
    is_current = received.report.checkpoint == pull.position.number
    return max(copied_at, clock.stamp(received.stored.received)) if is_current else copied_at


def _report_flaws(listed: list[Stored], received: Received | None, pull: Pull) -> Iterator[str]:
    history = pull.history
    # Between a rotation's checkpoint and the next report, the newest is under the retired key.
    is_overtaken = listed and history.keys[1:] and listed[0].received <= history.links[-1].received
    if listed and not (received and received.stored == listed[0]) and not is_overtaken:
        yield f"{listed[0].name} is not a report signed with the site's key"
    if received and received.report.checkpoint > history.highest:
        yield f"{checkpoint_name(received.report.checkpoint)} is missing, though the site stored it"


def _of_report(report: HealthReport) -> dict[str, Any]:
    names = {one.archive: one.name for one in report.setup.printers}
    return {
        "release": report.release,
        "alerts": [SiteAlert(**one.model_dump()) for one in report.alerts],
        "more_alerts": report.more_alerts,
        "printers": {names.get(one, one): state for one, state in report.printer_states.items()},
    }


def _said(flaw: Finding) -> str:
    where = None if flaw.printer == STORE else f"{flaw.printer}:"
    return " ".join(filter(None, (where, flaw.path, flaw.problem)))


@contextmanager
def _as_on_site(calendar: Calendar) -> Iterator[None]:
    """Receipts are read in the process's zone, so a process syncs one site at a time."""
    ours = site_calendar()
    use_calendar(calendar)
    try:
        yield
    finally:
        use_calendar(ours)
