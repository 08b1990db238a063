"""What the last sync learnt of each site. It is kept beside the tables, for whoever reads them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import time
from typing import Literal
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, ValidationError

from printproxy.fleet.place import Place
from printproxy.system.errors import PrintProxyError
from printproxy.system.period import Calendar

ROSTER, FOLDER = "sites.json", "sites/"


class SiteAlert(BaseModel, frozen=True):
    kind: str
    facts: dict[str, object]
    is_urgent: bool
    title: str


class SiteRecord(BaseModel, frozen=True):
    """With only its name, it is a site that no sync has reached."""

    v: Literal[1] = 1
    name: str
    synced_at: str | None = None  # the last attempt that reached the store
    error: str | None = None  # why the last attempt did not finish
    has_key: bool = True
    first_key: str | None = None  # fingerprints
    new_key: str | None = None  # if the site has moved on from the one that head office has
    flaws: list[str] = []  # that verification found
    more_flaws: int = 0
    is_unfinished: bool = False  # the site has more to send
    origins: list[str] = []  # the hash of each ledger's first record
    goes_on_as: str | None = Field(None, exclude=True)  # see `with_successors`
    # These three are by the store's clock.
    began_at: str | None = None
    heard_at: str | None = None
    as_of: str | None = None  # the tables have all that was printed up to then
    months: list[str] = []  # for which `days` has a file

    release: str | None = None  # None if it sends no health reports, as 0.1.0 does not
    alerts: list[SiteAlert] = []
    more_alerts: int = 0
    printers: dict[str, str] = {}  # their states, by name
    timezone: str = "UTC"
    day_starts_at: str = "00:00"
    is_zone_assumed: bool = False
    currency: str | None = None

    @property
    def calendar(self) -> Calendar:
        return Calendar(ZoneInfo(self.timezone), time.fromisoformat(self.day_starts_at))


def with_successors(sites: Sequence[SiteRecord]) -> list[SiteRecord]:
    """A site that was restored or renamed has its history under both names.

    Two boxes that were made from one image share their origins too, but go on side by side.
    """
    sharing = defaultdict(list)
    for site in sites:
        for origin in site.origins:
            sharing[origin].append(site)

    def successor(site: SiteRecord) -> str | None:
        return successor_of(site, (other for origin in site.origins for other in sharing[origin]))

    return [site.model_copy(update={"goes_on_as": successor(site)}) for site in sites]


def successor_of(site: SiteRecord, others: Iterable[SiteRecord]) -> str | None:
    related = (other for other in others if not set(site.origins).isdisjoint(other.origins))
    return next((other.name for other in related if _follows(other, site)), None)


def _follows(new: SiteRecord, old: SiteRecord) -> bool:
    if not (new.as_of and new.began_at and old.began_at and old.heard_at):
        return False
    return old.began_at < new.began_at >= old.heard_at


class _Roster(BaseModel):
    """Every shard writes it, so that the sites of a shard that never runs are missed."""

    v: Literal[1] = 1
    sites: list[str]


def save_roster(place: Place, names: Iterable[str]) -> None:
    place.write(ROSTER, _Roster(sites=sorted(names)).model_dump_json().encode())


def save_site(place: Place, record: SiteRecord) -> None:
    place.write(file_of(record.name), record.model_dump_json(indent=1).encode())


def recorded_names(place: Place) -> set[str]:
    names = (name.removeprefix(FOLDER) for name in place.names(FOLDER) if name.endswith(".json"))
    return {unquote(name.removesuffix(".json")) for name in names}


def read_sites(place: Place, names: Iterable[str] | None = None) -> list[SiteRecord]:
    """Those, or all, by name."""
    if names is None:
        (roster,) = place.read([ROSTER])
        try:
            names = {*_Roster.model_validate_json(roster or b"").sites, *recorded_names(place)}
        except ValidationError:
            raise PrintProxyError(
                f"there are no tables of this release in {place}: run `printproxyctl fleet sync`"
            ) from None
    names = sorted(names)
    return list(map(_parsed, names, place.read([file_of(name) for name in names])))


def file_of(site: str) -> str:
    return f"{FOLDER}{quote(site, safe='')}.json"


def _parsed(name: str, content: bytes | None) -> SiteRecord:
    try:
        return SiteRecord.model_validate_json(content) if content else SiteRecord(name=name)
    except ValidationError:
        return SiteRecord(name=name, error=f"{file_of(name)} is damaged, or of a later release")
