import shutil
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

import typer
from escpos.printer import Dummy

from printproxy.archive.ledger.layout import CLEAN_TEXT, PDF, RAW
from printproxy.archive.printers import load_site_settings
from printproxy.archive.upkeep.verify import verify
from printproxy.daemon import service
from printproxy.settings import DEFAULT_CONFIG
from printproxy.system.terminal import say
from printproxyctl import tickets
from printproxyctl.sandbox import Sandbox, sandbox

STATUS_REQUEST = b"\x10\x04\x01"


def command(ctx: typer.Context) -> None:
    """Check the config, then prove on a scratch proxy that this installation works.

    It touches neither the real printers nor the real archive.
    """
    if ctx.obj.exists() or ctx.obj != DEFAULT_CONFIG:
        service.check(load_site_settings(ctx.obj))
        say(f"ok    {ctx.obj}, its key and its storage are usable")
    all_well = True
    with tempfile.TemporaryDirectory() as folder, sandbox(Path(folder), ["Test"]) as box:
        for claim, holds in _trials(box):
            say(f"{'ok  ' if holds else 'FAIL'}  {claim}")
            all_well &= holds
    if not shutil.which("tesseract"):
        say("note  Tesseract is not installed, so receipts sent as pictures get no text")
    if not all_well:
        raise typer.Exit(1)


def _trials(box: Sandbox) -> Iterator[tuple[str, bool]]:
    settings, keyring = box.site.settings, box.site.keyring
    tickets.print_bill(bill := Dummy(profile=tickets.PROFILE))
    sent = STATUS_REQUEST + bill.output
    with socket.create_connection(settings.proxy_configs[0].listen, 30) as till:
        till.sendall(sent)
        till.shutdown(socket.SHUT_WR)
        yield "the printer's status reply reaches the till", bool(till.makefile("rb").read())
    [entry] = box.rendered_jobs(1)
    yield "the printer gets the till's bytes unchanged", box.printers[0].jobs == [sent]
    yield "the archive holds the same bytes", entry.raw() == sent
    text, pdf, raw = entry.path(CLEAN_TEXT), entry.path(PDF), entry.path(RAW)
    yield "the clean text reads right", bool(text and "Caffè" in text.read_text(encoding="utf-8"))
    yield "the PDF is written", bool(pdf and pdf.read_bytes().startswith(b"%PDF"))
    yield "the archive verifies", not verify(settings, keyring).findings
    if raw:
        raw.write_bytes(sent.replace(b"TOTALE", b"SCONTO"))
    yield "an edited receipt is caught", bool(verify(settings, keyring).new)
