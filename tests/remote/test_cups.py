import asyncio
import time
import tracemalloc

import pytest

from printproxy.archive.ledger.job import State
from printproxy.remote.destinations.configured import exposed_printers
from printproxy.remote.destinations.destination import Media, OfferState, ScanError
from printproxy.remote.jobs.job import INTERRUPTED, Cancellation, Format, JobRefusedError, Result
from tests.remote.pdfs import large_pdf, pdf
from tests.remote.sites import LABEL, cups_entries, print_on, staged
from tests.rig import eventually

PDF = pdf()


@pytest.fixture
def proxy(make_proxy, printer, cupsd):
    """Not started: CUPS queues do not need the daemon."""
    return make_proxy(printer, start=False, CUPS_SERVER=cupsd.socket, REMOTE_PRINTERS="cups:Office")


def office(proxy):
    return exposed_printers(proxy.settings).destination("cups:Office")


async def test_inventory_has_only_what_is_exposed(proxy, cupsd):
    device = cupsd.add_queue("Office", color=True)
    cupsd.add_queue("Büro", stopped=True)
    cupsd.add_queue("Private")
    secret = f"socket://user:secret@127.0.0.1:{device.port}/?snmp=false&key=secret"
    cupsd.run("lpadmin", "-p", "Office", "-v", secret, "-L", "Upstairs")
    proxy.configure(REMOTE_PRINTERS="cups:Office,cups:Büro,cups:Gone", CUPS_SERVER=cupsd.address)
    site = exposed_printers(proxy.settings)
    first, second = await site.scan()
    assert (first.name, first.location, first.color) == ("Office", "Upstairs", True)
    assert (first.obstacle, first.pages_per_minute, first.formats) == (None, 20, {Format.PDF})
    assert first.uri == f"socket://127.0.0.1:{device.port}/"
    assert first.media == Media("iso_a4_210x297mm", 210_000, 297_000, 600, 600)
    assert (second.state, second.reasons, second.color) == (
        OfferState.STOPPED,
        ("paused",),
        False,
    )
    with pytest.raises(JobRefusedError, match="does not expose"):
        site.destination("cups:Private")
    cupsd.stop()
    with pytest.raises(ScanError, match="cannot reach CUPS"):
        await site.scan()


async def test_a_pdf_is_printed_and_verify_covers_it(proxy, cupsd, tmp_path):
    device = cupsd.add_queue("Office")
    job = staged(
        tmp_path, PDF, title="a\n\ud800" + "é" * 300, paper_mm=(101.6, 50.8), scaling="fit"
    )
    outcome = await print_on(office(proxy), job)
    assert (outcome.result, outcome.spooler_job_id) == (Result.ACCEPTED, "1")
    eventually(lambda: device.jobs == [PDF])
    (taken,) = cupsd.jobs("Office")
    assert (taken["media"], taken["print-scaling"]) == ("Custom.101.6x50.8mm", "fit")
    assert taken["job-name"] == "a  " + "é" * 126
    (entry,) = cups_entries(proxy)
    assert (entry.job.state, entry.job.remote_id) == (State.SENT_UNCONFIRMED, "peer/1")
    assert (entry.raw(), proxy.findings()) == (PDF, [])
    entry.path(".raw").write_bytes(PDF + b"\n")
    assert proxy.findings()


async def test_zpl_goes_only_to_a_declared_queue_with_copies_made_once(proxy, cupsd, tmp_path):
    device = cupsd.add_queue("Office", raw=True)
    with pytest.raises(JobRefusedError, match="does not take ZPL"):
        await print_on(office(proxy), staged(tmp_path, LABEL))
    proxy.configure(REMOTE_ZPL_QUEUES="office")
    with pytest.raises(JobRefusedError, match="does not take PDF"):
        await print_on(office(proxy), staged(tmp_path, PDF))
    await print_on(office(proxy), staged(tmp_path, LABEL, copies=3))
    eventually(lambda: device.jobs == [LABEL * 3])
    assert cupsd.jobs("Office")[0]["copies"] == 1


async def test_a_large_document_is_never_whole_in_memory(proxy, cupsd, tmp_path):
    cupsd.add_queue("Office", stopped=True)
    job, queue = staged(tmp_path, large_pdf(24 << 20)), office(proxy)
    tracemalloc.start()
    try:
        assert (await print_on(queue, job)).result is Result.ACCEPTED
        assert tracemalloc.get_traced_memory()[1] < 12 << 20
    finally:
        tracemalloc.stop()
    assert cupsd.jobs("Office")[0]["job-k-octets"] == 24 << 10


async def test_refusal_and_absence_are_failures(proxy, cupsd, tmp_path):
    cupsd.add_queue("Office")
    queue, job = office(proxy), staged(tmp_path, PDF)
    cupsd.run("cupsreject", "Office")
    refused = await print_on(queue, job)
    cupsd.stop()
    absent = await print_on(queue, job)
    assert "not accepting" in refused.message and "cannot reach" in absent.message
    assert {(each.result, each.transient) for each in (refused, absent)} == {(Result.FAILED, True)}
    assert [entry.job.state for entry in cups_entries(proxy)] == [State.DUPLEX_ABORTED] * 2


@pytest.mark.parametrize("reply", [None, b"", b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nno"])
async def test_silence_or_nonsense_after_the_document_is_doubt(proxy, tmp_path, reply):
    async def swallow(reader, writer):
        await reader.readuntil(b"%%EOF\n")
        writer.write(await reader.read() if reply is None else reply)
        writer.close()

    async with await asyncio.start_server(swallow, "127.0.0.1", 0) as server:
        proxy.configure(CUPS_SERVER=f"127.0.0.1:{server.sockets[0].getsockname()[1]}")
        outcome = await office(proxy).submit(staged(tmp_path, PDF), timeout=0.3)
    assert (outcome.result, outcome.transient) == (Result.UNKNOWN, False)
    (entry,) = cups_entries(proxy)
    assert (entry.job.state, entry.job.alert) == (State.UNKNOWN_PRINT_STATE, True)


async def test_an_upload_cut_short_prints_nothing(proxy, cupsd, tmp_path, monkeypatch):
    async def all_but_the_end(request, document):
        yield request + document.read_bytes()[:-10]
        await asyncio.Event().wait()

    cupsd.add_queue("Office")
    monkeypatch.setattr("printproxy.remote.destinations.cups.server._body", all_but_the_end)
    outcome = await office(proxy).submit(staged(tmp_path, PDF), timeout=0.3)
    assert outcome.result is Result.UNKNOWN
    eventually(lambda: not list(cupsd.folder.glob("spool/0*")))  # its file of the upload
    assert cupsd.jobs("Office") == []


async def test_what_cannot_be_archived_is_not_printed(proxy, cupsd, tmp_path):
    cupsd.add_queue("Office")
    proxy.configure(EMERGENCY_RESERVE_MB=2**40)
    outcome = await print_on(office(proxy), staged(tmp_path, PDF))
    assert outcome.result is Result.FAILED and "cannot archive" in outcome.message
    assert cupsd.jobs("Office") == []


async def test_recovery_trusts_only_a_record_of_this_attempt(proxy, cupsd, tmp_path):
    cupsd.add_queue("Office")
    began = time.time()
    outcome = await print_on(office(proxy), staged(tmp_path, PDF))
    assert await office(proxy).recover("peer/1", began) == outcome
    assert await office(proxy).recover("peer/1", time.time()) == INTERRUPTED
    assert await office(proxy).recover("peer/2", began) == INTERRUPTED


async def test_only_our_own_job_is_cancelled(proxy, cupsd, tmp_path):
    cupsd.add_queue("Office", stopped=True)
    queue = office(proxy)
    for name in ("peer/1", "peer/2"):
        await print_on(queue, staged(tmp_path, PDF, name))
    cupsd.run("lp", "-U", "someone", "-d", "Office", tmp_path / "document")
    assert await queue.cancel("peer/1", "2") is Cancellation.OWNERSHIP_MISMATCH
    assert await queue.cancel("peer/1", "3") is Cancellation.OWNERSHIP_MISMATCH
    assert await queue.cancel("peer/1", "1") is Cancellation.CANCEL_REQUESTED
    assert await queue.cancel("peer/1", "1") is Cancellation.ALREADY_ABSENT
    assert await queue.cancel("peer/1", "99") is Cancellation.ALREADY_ABSENT
    assert [job["job-state"] for job in cupsd.jobs("Office")] == [7, 3, 3]  # cancelled, pending
    assert "cancelled" in cups_entries(proxy)[0].job.error
    assert proxy.findings() == []
    cupsd.stop()
    assert await queue.cancel("peer/2", "2") is Cancellation.FAILED
