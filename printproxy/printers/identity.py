"""Which known printer each configured route is.

A printer is what the owner calls "Kitchen": it has an archive, a route id and a queue for life. The
device behind it, and the address that tills use, can change.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from printproxy.settings import ProxyConfig


@dataclass(frozen=True)
class Identity:
    """As the ledger records it at each start and heartbeat."""

    route_id: str | None  # None in an archive from before identities were recorded
    name: str | None
    listener: str | None
    device: str

    @classmethod
    def of(cls, route: ProxyConfig) -> "Identity":
        return cls(route.id, route.given_name, str(route.listen), str(route.printer))


@dataclass(frozen=True)
class KnownPrinter:
    archive: str
    identity: Identity
    stated_at: str = ""
    joined_into: str | None = None


Key = Callable[[Identity], str | None]


def identify(routes: Sequence[ProxyConfig], known: Sequence[KnownPrinter]) -> list[ProxyConfig]:
    """The routes, each with the archive and route id of its printer, or with unused ones.

    Every process gets the same answer, whether or not the daemon has recorded it yet.
    """
    matched = _match(routes, [printer for printer in known if not printer.joined_into])
    ids = {n: printer.identity.route_id for n, printer in matched.items()}
    used_ids = {printer.identity.route_id for printer in known}
    for n, route in enumerate(routes):  # as they were numbered before ids were recorded
        if n in matched and not ids[n] and route.id not in used_ids:
            ids[n] = route.id
            used_ids.add(route.id)
    free_ids = _unused((f"proxy-{n:03}" for n in count(1)), used_ids)
    archives = {printer.archive for printer in known}
    return [
        replace(
            route,
            id=ids.get(n) or next(free_ids),
            archive_name=matched[n].archive if n in matched else _new_archive(route, archives),
        )
        for n, route in enumerate(routes)
    ]


def device_of_archive(archive: str) -> str:
    """An archive is named for the first device that its printer had."""
    ip, _, port = archive.partition("-")[0].partition("_")
    return f"{ip}:{port or 9100}"


def _match(routes: Sequence[ProxyConfig], known: list[KnownPrinter]) -> dict[int, KnownPrinter]:
    wanted = [Identity.of(route) for route in routes]
    matched: dict[int, KnownPrinter] = {}

    def match_by(key: Key, among: Iterable[KnownPrinter]) -> None:
        values = [key(identity) for identity in wanted]
        for n, value in enumerate(values):
            fitting = [one for one in among if key(one.identity) == value]
            fitting = [one for one in fitting if one not in matched.values()]
            if value and n not in matched and values.count(value) == 1 and fitting:
                matched[n] = max(fitting, key=lambda one: _likeness(wanted[n], one))

    match_by(lambda identity: identity.name and identity.name.casefold(), known)
    # Until its identity is recorded, an archive goes on belonging to the device it is named for.
    match_by(lambda identity: identity.device, [one for one in known if not one.identity.route_id])
    match_by(lambda identity: identity.listener, known)
    match_by(lambda identity: identity.device, known)
    return matched


def _likeness(wanted: Identity, printer: KnownPrinter) -> tuple[bool, bool, str]:
    found = printer.identity
    return found.listener == wanted.listener, found.device == wanted.device, printer.stated_at


def _new_archive(route: ProxyConfig, used: Collection[str]) -> str:
    names = (route.archive_name + f"-{n}" * (n > 1) for n in count(1))
    return next(_unused(names, used))


def _unused(names: Iterable[str], used: Collection[str | None]) -> Iterator[str]:
    return (name for name in names if name not in used)
