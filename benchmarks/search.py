"""Search over a million receipts: python -m benchmarks.search FOLDER [--receipts N]

Writes a signed archive of three years' bills and kitchen orders (RAW files only, 4 GB a million),
builds the receipt store as `printproxyctl search` would, and times searches. A folder that has one
is reused. Each time covers checking that the store is current, the search, and reading the lines
of the 50 newest hits. The yardstick is `grep` over the same text in one file.
"""

import argparse
import hashlib
import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from printproxy.archive.ledger.job import DUPLEX, State
from printproxy.archive.ledger.keys import Key, create_key, load_keyring
from printproxy.archive.ledger.layout import RAW, Layout, stem_for
from printproxy.archive.ledger.records import GENESIS
from printproxy.archive.printers import load_site_settings
from printproxy.receipts.search.query import Query
from printproxy.receipts.store.store import ReceiptStore
from printproxy.settings import Settings, load_settings
from printproxy.settings.template import config_text
from printproxy.system import clock
from printproxy.system.period import Period

START, SPAN = datetime(2023, 1, 1, tzinfo=UTC), timedelta(days=3 * 365)
KITCHEN, COUNTER = "127.0.0.1_9101", "127.0.0.1_9102"
BASES = ["Pizza", "Risotto", "Tagliatelle", "Gnocchi", "Insalata", "Filetto", "Zuppa", "Torta"]
STYLES = ["al ragù", "ai funghi", "di mare", "della casa", "al tartufo", "piccante", "del giorno"]
MENU = ["Caffè", "Acqua frizzante", "Tiramisù"] + [f"{a} {b}" for a in BASES for b in STYLES]
ONE_DAY = Period.parse("2023-03-14", "2023-03-14")
QUERIES = {
    "no words": Query(),
    "a word on half of them": Query("totale"),
    "three common words": Query("caffe acqua pizza"),
    "a table": Query("tavolo 12"),
    "a table on one old day": Query("tavolo 12", ONE_DAY),
    "an amount": Query("1,20"),
    "the oldest bill's barcode": Query("8000000000001"),
    "the beginning of a word": Query("tagliat"),
    "a phrase": Query('"risotto al tartufo"'),
    "a word that is nowhere": Query("aragosta"),
    "a common word, one printer": Query("caffe", archives=[KITCHEN]),
    "a common word, a rare state": Query("caffe", state=State.UNKNOWN_PRINT_STATE),
    "two common words that never meet": Query("cucina totale"),
    "a common word on the wrong printer": Query("totale", archives=[KITCHEN]),
    "common words in an order never printed": Query('"totale tavolo"'),
}


class LedgerWriter:
    """Signs as the daemon does, without its flush for each record."""

    def __init__(self, layout: Layout, key: Key) -> None:
        layout.data.mkdir(parents=True)
        self.layout, self._key, self._file = layout, key, layout.ledger.open("wb")
        self._seq, self._prev = 0, GENESIS

    def append(self, **fields: object) -> None:
        self._seq += 1
        chain = {"v": 1, "seq": self._seq, "prev": self._prev, "key_id": self._key.id}
        whole = {**fields, **chain, "printer": self.layout.name}
        body = json.dumps(whole, sort_keys=True, separators=(",", ":")).encode()
        self._prev = hashlib.sha256(body).hexdigest()
        mac = self._key.mac(body).hex().encode()
        self._file.write(b'{"hmac":"%s","record":%s}\n' % (mac, body))

    def close(self) -> None:
        self._file.close()


def receipt(dice: random.Random, number: int, moment: datetime) -> str:
    heading = f"Tavolo {dice.randint(1, 40)} - {moment:%d/%m/%Y %H:%M}"
    dishes = {int(len(MENU) * dice.random() ** 2): dice.randint(1, 4) for _ in range(7)}
    if number % 2 == 0:
        rows = [f"{count} x {MENU[dish]}" for dish, count in dishes.items()]
        return "\n".join(["CUCINA", heading, *rows, ""])
    cents = {dish: count * (120 + dish * 35) for dish, count in dishes.items()}
    priced = [(f"{count} x {MENU[dish]}", cents[dish]) for dish, count in dishes.items()]
    priced.append(("TOTALE", sum(cents.values())))
    rows = [f"{name:<34}{price // 100:>5},{price % 100:02}" for name, price in priced]
    code = f"[EAN13 {8_000_000_000_000 + number}]"
    return "\n".join(["TRATTORIA DEMO", heading, *rows, code, "Grazie e arrivederci", ""])


def write_archive(settings: Settings, count: int, all_text: Path) -> None:
    key, dice = load_keyring(settings).current, random.Random(1)
    ledgers = [LedgerWriter(Layout.of(settings, name), key) for name in (KITCHEN, COUNTER)]
    with all_text.open("wb") as together:
        for number in range(count):
            ledger, moment = ledgers[number % 2], START + SPAN * (number / count)
            at, job_id = clock.stamp(moment), f"{dice.getrandbits(128):032x}"
            stem, text = stem_for(at, job_id), receipt(dice, number, moment).encode()
            state = State.UNKNOWN_PRINT_STATE if dice.random() < 1e-4 else State.SENT_UNCONFIRMED
            raw = b"\x1b@" + text.decode().encode("cp858") + b"\x1dV\x00"
            job = {"job_id": job_id, "session_id": job_id, "state": state, "started_at": at}
            job |= {"stem": stem, "client_bytes": len(raw), "delivery_mode": DUPLEX}
            job |= dict.fromkeys(("client", "listener", "printer_endpoint"), "")
            path = ledger.layout.file(stem, RAW)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(raw)
            together.write(text)
            files = {RAW: hashlib.sha256(raw).hexdigest()}
            ledger.append(type="job", at=at, job=job, stem=stem, files=files)
            done = {"status": "complete", "prints": True}
            ledger.append(type="render", at=at, job_id=job_id, job_seq=number, rendering=done)
    for ledger in ledgers:
        ledger.close()


def median_ms(work: Callable[[], object], runs: int = 9) -> float:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def run_ms(*argv: object) -> float:
    words = list(map(str, argv))
    return median_ms(lambda: subprocess.run(words, capture_output=True, check=True), 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--receipts", type=int, default=1_000_000)
    options = parser.parse_args()
    folder = options.folder.absolute()
    config, all_text = folder / "printproxy.conf", folder / "all.txt"
    if not config.exists():
        create_key(folder / "integrity.key")
        values = {
            "listen_ip": "127.0.0.1,127.0.0.1",
            "listen_port": "9201,9202",
            "printer_ip": "127.0.0.1,127.0.0.1",
            "printer_port": "9101,9102",
            "allowed_networks": "127.0.0.0/8",
            "data_dir": folder / "jobs",
            "spool_dir": folder / "spool",
            "hmac_key_file": folder / "integrity.key",
        }
        config.write_text(config_text(values))
        write_archive(load_settings(config), options.receipts, all_text)
    settings = load_site_settings(config)
    index = ReceiptStore(settings, load_keyring(settings))
    seconds = median_ms(index.catch_up, 1) / 1000
    print(f"Building took {seconds:.0f} s; the store has {index.path.stat().st_size >> 20} MB.")

    def search(query: Query) -> int:
        index.catch_up()
        results = index.search(query, 50)
        return len([list(results.lines(hit)) for hit in results.hits])

    grep = run_ms("grep", "-ci", "tavolo 12", all_text)
    print(f"{'grep -i over the same text':<40} {grep:7.1f} ms")
    for name, query in QUERIES.items():
        took = median_ms(lambda query=query: search(query))
        print(f"{name:<40} {took:7.1f} ms  {took / grep:5.2f} x grep  {search(query):2} hits")
    program = [sys.executable, "-m", "printproxyctl", "--config", config, "search"]
    print(f"{'start-up alone (search --help)':<40} {run_ms(*program, '--help'):7.1f} ms")
    print(f"{'the whole command (search tavolo 12)':<40} {run_ms(*program, 'tavolo 12'):7.1f} ms")


if __name__ == "__main__":
    main()
