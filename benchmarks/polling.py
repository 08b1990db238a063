"""How much a status poll every two seconds adds to the archive in a day, in quick time."""

import socket
import time

from benchmarks.bench import on_disk
from emulator.printer import Printer
from tests.rig import POLL, Proxy, eventually, read_all

POLLS_A_DAY, POLLS, SPEED = 43_200, 2_400, 200


def hold_one_connection(proxy: Proxy) -> None:
    with proxy.connect() as till:
        began = time.monotonic()
        for number in range(POLLS):
            time.sleep(max(began + number * 2 / SPEED - time.monotonic(), 0))
            till.sendall(POLL)
            till.recv(1)


def connect_each_time(proxy: Proxy) -> None:
    for number in range(POLLS):
        with proxy.connect() as till:
            till.sendall(POLL)
            till.shutdown(socket.SHUT_WR)
            read_all(till)
        if not number % 20:
            eventually(lambda: not proxy.live()["unsealed"])


def main() -> None:
    timers = {"IDLE_TIMEOUT": 3 / SPEED, "MAX_JOB_DURATION": 300 / SPEED}
    for poll, keys in ((hold_one_connection, timers), (connect_each_time, {})):
        with on_disk() as home, Printer() as printer, Proxy(home, printer, **keys) as proxy:
            poll(proxy)
            proxy.stop()
            sizes = [
                path.stat().st_size for path in proxy.layout().data.rglob("*") if path.is_file()
            ]
            daily = sum(sizes) * POLLS_A_DAY / POLLS
            print(
                f"{poll.__name__}: {daily / 1e6:.2f} MB a day in {len(sizes)} files, "
                f"{daily / POLLS_A_DAY / len(POLL):.1f} times the bytes polled"
            )


if __name__ == "__main__":
    main()
