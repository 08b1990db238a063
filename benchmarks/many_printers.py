"""50 printers take a receipt a second each. One receipt in 25 is a picture, so that OCR runs.

The ratio compares the delay with that of a shorter run in which rendering is paused.
"""

import argparse
import asyncio
import time
from collections import Counter
from statistics import quantiles
from types import SimpleNamespace

from escpos.printer import Dummy
from PIL import Image, ImageDraw, ImageFont

from benchmarks.bench import megabytes, on_disk
from printproxyctl.tickets import PROFILE
from tests.rig import POLL, READY, Proxy, eventually, receipt


def picture_of_a_receipt() -> bytes:
    image = Image.new("1", (576, 420), 1)
    lines = "\n".join(f"{n} x Tagliatelle al pomodoro     {n * 12},00" for n in range(1, 11))
    ImageDraw.Draw(image).text((10, 10), lines, font=ImageFont.load_default(28), spacing=12)
    (till := Dummy(profile=PROFILE)).image(image)
    return bytes(till.output)


async def run(printers: int, seconds: int, **keys: object) -> float:
    sent: dict[bytes, float] = {}
    delays: list[float] = []
    printed: Counter[bytes] = Counter()
    picture = picture_of_a_receipt()

    async def be_printer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while (start := await reader.read(len(POLL))).startswith(POLL[:2]):
            writer.write(READY)  # the proxy asks for status after each ticket
        if job := start + await reader.read():
            delays.append(time.perf_counter() - sent[job])
            printed[job] += 1
        writer.close()

    async def be_till(route: int, began: float) -> None:
        for second in range(seconds):
            await asyncio.sleep(began + second + route / printers - time.perf_counter())
            job = picture * ((route + second) % 25 == 0) + receipt(f"{route}/{second}", rows=30)
            sent[job] = time.perf_counter()
            _, writer = await asyncio.open_connection(*proxy.address(route))
            writer.write(job)
            writer.close()

    servers = [await asyncio.start_server(be_printer, "127.0.0.1", 0) for _ in range(printers)]
    places = [
        SimpleNamespace(host="127.0.0.1", port=s.sockets[0].getsockname()[1]) for s in servers
    ]
    with on_disk() as home:
        proxy = Proxy(home, *places, **keys)
        try:
            await asyncio.to_thread(proxy.start)
            await asyncio.gather(*(be_till(n, time.perf_counter()) for n in range(printers)))
            await asyncio.to_thread(eventually, lambda: len(delays) >= len(sent))
            memory = megabytes(proxy.process.pid, "VmHWM")
            await asyncio.to_thread(proxy.stop)
        finally:
            proxy.kill()
        entries = [entry for route in range(printers) for entry in proxy.entries(route)]
        assert printed == Counter(sent.keys()) == Counter(entry.raw() for entry in entries)
        assert not proxy.findings()
    cuts = quantiles(delays, n=100)
    print(
        f"{len(sent)} receipts, each printed once and archived; "
        f"{sum(bool(entry.rendering) for entry in entries)} rendered by the end; "
        f"p50 {cuts[49] * 1e3:.1f} ms, p99 {cuts[98] * 1e3:.1f} ms; peak {memory:.0f} MB"
    )
    return cuts[98]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--printers", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=120)
    arguments = parser.parse_args()
    paused = asyncio.run(run(arguments.printers, arguments.seconds // 4, MIN_FREE_DISK_MB=2**40))
    loaded = asyncio.run(run(arguments.printers, arguments.seconds))
    print(f"p99 with rendering and OCR, over p99 without: {loaded / paused:.2f}")


if __name__ == "__main__":
    main()
