"""A till, a guest, the box and two printers on a private LAN, with a real daemon and gateway."""

import http.client
import os
import signal
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace
from xml.etree import ElementTree

from emulator.personality import Personality
from emulator.printer import Printer
from tests.gateway import agents
from tests.gateway.documents import NAMESPACE
from tests.network.lan import Lan
from tests.programs import SCRIPTS
from tests.rig import PATIENCE, Proxy, eventually

BOX, TILL, GUEST = "192.0.2.10", "192.0.2.50", "192.0.2.200"
KITCHEN, BAR = VIRTUAL = ["192.0.2.31", "192.0.2.32"]
PRINTERS = ["192.0.2.21", "192.0.2.22"]
URL = "/cgi-bin/epos/service.cgi"


class Shop:
    def __init__(self, home, stack, command_set="escpos", model="TM-T20II", **keys):
        self._stack, self.gateway = stack, None
        self._personality = Personality(command_set=command_set, escpos_model=model)
        self.lan = lan = stack.enter_context(Lan())
        self.box, self.till = lan.host("box", BOX), lan.host("till", TILL)
        self.guest = lan.host("guest", GUEST)
        for ip in VIRTUAL:
            self.box.run(f"ip address add {ip}/32 dev eth0")
        self.kitchen, self.bar = (self._printer(n, ip) for n, ip in enumerate(PRINTERS))
        own = {"LISTEN_IP": VIRTUAL, "LISTEN_PORT": 9100, "PRINTER_NAME": "Kitchen,Wine bar"}
        own["ALLOWED_NETWORKS"] = "192.0.2.0/26"
        self.proxy = Proxy(home, self.kitchen.raw, self.bar.raw, **own | keys)
        stack.callback(self.proxy.kill)
        stack.callback(self.kill_gateway)
        self.start_daemon()

    def _printer(self, number, ip):
        printer = SimpleNamespace(agent=agents.SnmpAgent(f"Model {number}"), is_held=False)

        def serve(kind, port, answer):
            return self._stack.enter_context(agents.serving(kind, (ip, port), answer))

        def epson(query, source):
            return agents.epson_answer(ip, query, source, b"TM-%d" % number, printer.is_held)

        with self.lan.host(f"printer{number}", ip).inside():
            printer.raw = self._stack.enter_context(Printer(self._personality, ip, 9100))
            printer.snmp = serve("udp", 161, printer.agent)
            printer.epson = serve("udp", 3289, epson)
            printer.star = serve("udp", 22222, lambda *_: agents.star_answer(ip))
            printer.star_status = serve("tcp", 9101, lambda *_: agents.STAR_READY * 2)
        return printer

    @property
    def log(self):
        return (self.proxy.home / "gateway.log").read_text()

    def start_daemon(self):
        with self.box.inside():
            self.proxy.start()

    def start_gateway(self):
        argv = [SCRIPTS / "printproxyctl", "--config", self.proxy.config, "gateway"]
        with self.box.inside(), (self.proxy.home / "gateway.log").open("wb") as log:
            self.gateway = subprocess.Popen(argv, stdout=log, stderr=log, start_new_session=True)

        def is_up():
            assert self.gateway.poll() is None, self.log
            return "gateway_started" in self.log

        eventually(is_up, 60)

    def kill_gateway(self):
        if self.gateway and self.gateway.poll() is None:
            os.killpg(self.gateway.pid, signal.SIGKILL)
            self.gateway.wait()

    def connect(self, port, ip=KITCHEN, host=None):
        with (host or self.till).inside():
            return socket.create_connection((ip, port), PATIENCE)

    def udp(self, host=None, timeout=PATIENCE):
        with (host or self.till).inside():
            sock = socket.socket(type=socket.SOCK_DGRAM)
        sock.settimeout(timeout)
        return sock

    def ask(self, port, query, ip=KITCHEN):
        with self.udp() as sock:
            sock.connect((ip, port))
            sock.send(query)
            return sock.recv(4096)

    def http(self, ip=KITCHEN):
        connection = http.client.HTTPConnection(ip)
        connection.sock = self.connect(80, ip)
        return connection

    def post(self, body, ip=KITCHEN, query="devid=local_printer"):
        with closing(self.http(ip)) as connection:
            connection.request("POST", f"{URL}?{query}", body)
            return result_of(connection.getresponse())


def result_of(response):
    assert response.status == 200 and "xml" in response.getheader("Content-Type")
    assert response.getheader("Access-Control-Allow-Origin") == "*"
    tree = ElementTree.fromstring(response.read())
    fields = tree.find(f".//{{{NAMESPACE}}}response").attrib
    assert (fields["success"] == "true") == (fields["code"] == "") and fields["battery"] == "0"
    job_id = tree.findtext(f".//{{{NAMESPACE}}}printjobid")
    return SimpleNamespace(code=fields["code"], status=int(fields["status"]), job_id=job_id)


@contextmanager
def open_shop(home, **keys):
    with ExitStack() as stack:
        yield Shop(home, stack, **keys)
