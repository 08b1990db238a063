"""Keeps the virtual addresses and the firewall table in place, whatever else resets them."""

import time
from collections import Counter, defaultdict

import structlog

from printproxy.settings import Settings
from printproxy.setup.network import addresses, arp, firewall
from printproxy.setup.network.addresses import Interface
from printproxy.setup.network.programs import ProgramError

ANNOUNCEMENTS = 3
# A switch port may pass nothing for its first half minute, so one check proves little.
RECHECK_SECONDS = 30

log = structlog.get_logger()


class Keeper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        listening = {route.listen.ip for route in settings.proxy_configs}
        self._ips = sorted(listening) if settings.manage_virtual_ips else []
        self._reachable: set[str] = set()
        self._announcements: Counter[str] = Counter()
        self._shared: dict[str, str] = {}
        self._next_recheck = time.monotonic() + RECHECK_SECONDS
        self._firewall_applied = False
        self.troubles: list[str] = []

    def start(self) -> None:
        """Clear what an earlier run with other settings left behind."""
        addresses.remove_all_but(self._ips)
        if not self._settings.enable_firewall:
            firewall.remove()

    def mend(self) -> None:
        """One pass. What it cannot put right is in `troubles`, and is tried again next time."""
        troubles: list[str] = []
        for part in (self._mend_firewall, self._mend_addresses):
            try:
                troubles += part()
            except (ProgramError, OSError) as error:
                troubles.append(str(error))
        for trouble in troubles:
            if trouble not in self.troubles:
                log.error("network_trouble", trouble=trouble)
        self.troubles = troubles

    def _mend_firewall(self) -> list[str]:
        if self._settings.enable_firewall and not (self._firewall_applied and firewall.present()):
            firewall.apply(self._settings)
            self._firewall_applied = True
            log.info("firewall_applied", table=firewall.TABLE)
        return []

    def _mend_addresses(self) -> list[str]:
        links = addresses.read_links()
        troubles = []
        absent: defaultdict[Interface, list[str]] = defaultdict(list)
        for ip in self._ips:
            if addresses.not_ours_to_add(ip, links) or any(ip in link.virtual for link in links):
                continue
            if link := addresses.link_for(ip, links):
                absent[link].append(ip)
            else:
                troubles.append(f"no connected interface is on the network of {ip}")
        for link, ips in absent.items():
            taken = arp.holders(ips, link, links)
            for ip in ips:
                if ip in taken:
                    troubles.append(f"{ip} is in use by the device {taken[ip]}, so was not added")
                else:
                    addresses.add(ip, link)
                    self._reachable.discard(ip)
                    log.info("address_added", address=ip, interface=link.name)
        links = addresses.read_links() if absent else links
        self._announce(links)
        return troubles + self._recheck(links)

    def _announce(self, links: list[Interface]) -> None:
        """Each address that is new, or whose cable is back, on a few passes in case one is lost."""
        reachable = {ip: link for link in links if link.has_carrier for ip in link.virtual}
        for ip, link in reachable.items():
            if ip not in self._reachable:
                self._announcements[ip] = ANNOUNCEMENTS
            if self._announcements[ip]:
                self._announcements[ip] -= 1
                arp.announce([ip], link)
        self._reachable = set(reachable)

    def _recheck(self, links: list[Interface]) -> list[str]:
        """An address in use is kept, since tills depend on it; a rival is only reported."""
        if time.monotonic() >= self._next_recheck:
            self._next_recheck = time.monotonic() + RECHECK_SECONDS
            self._shared = {}
            for link in links:
                if link.has_carrier and link.virtual:
                    self._shared |= arp.holders(link.virtual, link, links)
        return [f"{ip} is also used by the device {mac}" for ip, mac in self._shared.items()]


def release() -> None:
    addresses.remove_all_but()
    firewall.remove()
