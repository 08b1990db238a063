"""A private loopback network, on which any address can lose its link."""

import socket
import subprocess
from pathlib import Path

from tests.network.lan import Host
from tests.programs import need, need_root

LISTENING = "0A"  # in /proc/net/tcp, where such a socket's queues do not count bytes
# Dropped on arrival, because a packet that is dropped on its way out is an error to its sender.
RULES = """
table ip links {
    set down { type ipv4_addr; flags timeout; }
    chain input {
        type filter hook input priority 0
        ip saddr @down drop
        ip daddr @down drop
    }
}
"""


class Network(Host):
    def __init__(self):
        need_root()
        need("nft")
        super().__init__("parity")

    def __enter__(self):
        self.run("ip link set lo mtu 1500")  # so that small windows fill as they do on Ethernet
        self.run("nft -f -", RULES)
        return self

    def __exit__(self, *_):
        subprocess.run([need("ip"), "netns", "delete", self.namespace], check=True)

    def drop_link(self, address, seconds):
        """Returns once the link is down. The kernel brings it back."""
        self.run(f"nft add element ip links down {{ {address} timeout {round(seconds * 1000)}ms }}")

    def busy_addresses(self):
        """Both ends of each connection that holds bytes not yet acknowledged, or not yet read."""
        with self.inside():
            _, *sockets = Path("/proc/thread-self/net/tcp").read_text().splitlines()
        return {
            socket.inet_ntoa(socket.ntohl(int(end.partition(":")[0], 16)).to_bytes(4))
            for _, local, remote, state, queues, *_ in map(str.split, sockets)
            if state != LISTENING and queues != "00000000:00000000"
            for end in (local, remote)
        }
