"""A private LAN: a bridge in one network namespace and each host in another."""

import ctypes
import secrets
import subprocess
from contextlib import contextmanager

from tests.programs import need, need_root
from tests.rig import eventually

CLONE_NEWNET = 0x40000000
libc = ctypes.CDLL(None, use_errno=True)


def _enter(namespace):
    if libc.setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "setns")


class Host:
    def __init__(self, name):
        self.name = name
        self.namespace = f"printproxy-{secrets.token_hex(4)}-{name}"
        subprocess.run([need("ip"), "netns", "add", self.namespace], check=True)
        self.run("ip link set lo up")

    def run(self, command, feed=None):
        program, *arguments = command.split()
        with self.inside():
            return subprocess.check_output([need(program), *arguments], input=feed, text=True)

    @contextmanager
    def inside(self):
        """Sockets, threads and processes made in this block belong to the host."""
        with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{self.namespace}") as host:
            _enter(host)
            try:
                yield self
            finally:
                _enter(home)

    @property
    def addresses(self):
        return {word for word in self.run("ip -brief -4 address show eth0").split() if "/" in word}

    @property
    def mac(self):
        return self.run("ip -brief link show dev eth0").split()[2]


class Lan:
    def __enter__(self):
        need_root()
        self.switch = Host("switch")
        self._hosts = [self.switch]
        self.switch.run("ip link add br0 up type bridge")
        return self

    def __exit__(self, *_):
        for host in self._hosts:
            subprocess.run([need("ip"), "netns", "delete", host.namespace], check=True)

    def host(self, name, *ips):
        self._hosts.append(host := Host(name))
        self.switch.run(f"ip link add {name} type veth peer name eth0 netns {host.namespace}")
        self.switch.run(f"ip link set {name} master br0 up")
        for ip in ips:
            host.run(f"ip address add {ip}/24 dev eth0")
        host.run("ip link set eth0 up")
        eventually(lambda: "forwarding" in self.switch.run(f"bridge link show dev {name}"))
        return host

    def cable(self, host, plugged):
        self.switch.run(f"ip link set {host.name} {'up' if plugged else 'down'}")

    def lose_every(self, nth):
        """Of the IP packets that cross the switch."""
        chain = "type filter hook forward priority 0"
        rule = f"ether type ip numgen inc mod {nth} == 0 counter drop"
        self.switch.run("nft -f -", f"table bridge loss {{ chain c {{ {chain}; {rule}; }}; }}")

    def stop_losing(self):
        """Returns how many packets were lost."""
        listing = self.switch.run("nft list table bridge loss").split()
        self.switch.run("nft delete table bridge loss")
        return int(listing[listing.index("packets") + 1])
