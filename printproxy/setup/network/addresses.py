"""This machine's IPv4 addresses, and which of them are ours.

An address of ours is a /32, so it adds no route, is never chosen as a source for other hosts, and
neither takes nor loses the place of the interface's own. It carries a route metric as a mark. With
the mark in the kernel, no record of ours can go stale and claim an address that someone else added.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface

from printproxy.setup.network.programs import run

OUR_METRIC = 9100


@dataclass(frozen=True)
class Interface:
    name: str
    mac: str
    has_carrier: bool
    uses_arp: bool
    own: tuple[IPv4Interface, ...]
    virtual: frozenset[str]

    def reaches(self, ip: str) -> bool:
        address = IPv4Address(ip)
        return any(
            own.network.network_address < address < own.network.broadcast_address
            for own in self.own
        )


def read_links() -> list[Interface]:
    links = []
    for link in json.loads(run("ip", "-json", "address", "show")):
        own, virtual = [], set()
        for address in link.get("addr_info", []):
            if address.get("family") != "inet":
                continue
            if (address["prefixlen"], address.get("metric")) == (32, OUR_METRIC):
                virtual.add(address["local"])
            else:
                own.append(IPv4Interface((address["local"], address["prefixlen"])))
        links.append(
            Interface(
                name=link["ifname"],
                mac=link.get("address", ""),
                has_carrier="LOWER_UP" in link["flags"],
                uses_arp=link.get("link_type") == "ether" and "NOARP" not in link["flags"],
                own=tuple(own),
                virtual=frozenset(virtual),
            )
        )
    return links


def link_for(ip: str, links: Iterable[Interface]) -> Interface | None:
    """The connected interface on that address's network; a cable comes before Wi-Fi."""
    fitting = [link for link in links if link.has_carrier and link.uses_arp and link.reaches(ip)]
    return min(fitting, key=lambda link: link.name.startswith("wl"), default=None)


def not_ours_to_add(ip: str, links: Iterable[Interface]) -> bool:
    address = IPv4Address(ip)
    owned = any(own.ip == address for link in links for own in link.own)
    return owned or address.is_loopback or address.is_unspecified


def add(ip: str, link: Interface) -> None:
    run("ip", "address", "add", f"{ip}/32", "dev", link.name, "metric", str(OUR_METRIC))


def remove(ip: str, link: Interface) -> None:
    run("ip", "address", "delete", f"{ip}/32", "dev", link.name)


def remove_all_but(kept: Iterable[str] = ()) -> None:
    for link in read_links():
        for ip in link.virtual.difference(kept):
            remove(ip, link)
