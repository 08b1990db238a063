"""Address probes and announcements, in the packet forms of RFC 5227.

The probes are closer together than the RFC's, because no till can print while they last.
"""

import select
import socket
import struct
import time
from collections.abc import Collection, Iterable

from printproxy.setup.network.addresses import Interface

PROBES, PROBE_SECONDS = 3, 0.3
_ETH_P_ARP, _ETH_P_IP, _ETHERNET, _REQUEST = 0x0806, 0x0800, 1, 1
_PACKET = struct.Struct("!HHBBH6s4s6s4s")


def holders(ips: Collection[str], link: Interface, links: Iterable[Interface]) -> dict[str, str]:
    """The MAC address of each other device that answers for one of these addresses."""
    our_macs = {other.mac for other in links}  # Linux answers for an address on every interface
    found: dict[str, str] = {}
    with _open(link) as wire:
        for _ in range(PROBES):
            for ip in ips:
                _ask(wire, link, sender="0.0.0.0", target=ip)
            deadline = time.monotonic() + PROBE_SECONDS
            while (left := deadline - time.monotonic()) > 0:
                if select.select([wire], [], [], left)[0]:
                    packet = wire.recv(_PACKET.size).ljust(_PACKET.size, b"\0")
                    *_, mac, sender, _, _ = _PACKET.unpack(packet)
                    if (ip := socket.inet_ntoa(sender)) in ips and mac.hex(":") not in our_macs:
                        found[ip] = mac.hex(":")
    return found


def announce(ips: Iterable[str], link: Interface) -> None:
    """Makes tills that remember another device at these addresses come here."""
    with _open(link) as wire:
        for ip in ips:
            _ask(wire, link, sender=ip, target=ip)


def _open(link: Interface) -> socket.socket:
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    try:
        wire.bind((link.name, _ETH_P_ARP))
    except OSError:
        wire.close()
        raise
    return wire


def _ask(wire: socket.socket, link: Interface, sender: str, target: str) -> None:
    mac = bytes.fromhex(link.mac.replace(":", ""))
    addresses = mac, socket.inet_aton(sender), bytes(6), socket.inet_aton(target)
    packet = _PACKET.pack(_ETHERNET, _ETH_P_IP, 6, 4, _REQUEST, *addresses)
    wire.sendto(packet, (link.name, _ETH_P_ARP, 0, 0, b"\xff" * 6))
