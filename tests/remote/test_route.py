import asyncio
import time

import pytest

from printproxy.archive.ledger.job import State
from printproxy.remote.destinations.configured import exposed_printers
from printproxy.remote.jobs.job import INTERRUPTED, JobRefusedError, Result
from printproxy.system.errors import ConfigError
from tests.remote.pdfs import pdf
from tests.remote.sites import LABEL, print_on, staged
from tests.rig import eventually

EXPOSED = {"REMOTE_PRINTERS": "proxy-001", "rendering": False}


def route(proxy):
    return exposed_printers(proxy.settings).destination("proxy-001")


async def test_each_printer_gets_its_own_language(make_proxy, make_printer, tmp_path):
    receipts, labels = make_printer(), make_printer()
    keys = {"PRINTER_PROFILE": "default,zpl", "PDF_WIDTH_MM": 58}
    proxy = make_proxy(
        receipts, labels, **EXPOSED | keys | {"REMOTE_PRINTERS": "proxy-001,proxy-002"}
    )
    first, second = exposed_printers(proxy.settings).destinations.values()
    for destination, document in ((first, LABEL), (second, pdf())):
        with pytest.raises(JobRefusedError, match="does not take"):
            await print_on(destination, staged(tmp_path, document))
    for destination, document in ((first, pdf()), (second, LABEL)):
        outcome = await print_on(destination, staged(tmp_path, document, copies=2))
        assert outcome.result is Result.ACCEPTED
    assert labels.jobs == [LABEL * 2]
    (raster,) = receipts.jobs
    assert (
        raster.startswith(b"\x1b@\x1dv0\x00\x30\x00") and raster == raster[: len(raster) // 2] * 2
    )
    (entry,) = proxy.sealed(1)
    assert (entry.raw(), entry.job.remote_id) == (raster, "peer/1")


async def test_a_remote_job_waits_for_the_till(make_proxy, printer, tmp_path):
    proxy = make_proxy(printer, PRINTER_PROFILE="zpl", **EXPOSED)
    began = time.time()
    with proxy.connect() as till:
        till.sendall(b"first half, ")
        eventually(lambda: printer.jobs)
        outcome = await print_on(route(proxy), staged(tmp_path, LABEL), timeout=0.5)
        assert outcome.result is Result.UNKNOWN
        recovering = asyncio.create_task(route(proxy).recover("peer/1", began))
        till.sendall(b"second half")
    assert (await recovering).result is Result.ACCEPTED
    assert printer.jobs == [b"first half, second half", LABEL]
    assert await route(proxy).recover("peer/1", time.time()) == INTERRUPTED


async def test_the_outcome_is_the_ledgers(make_proxy, make_printer, tmp_path):
    printer = make_printer(bytes_per_second=4000)
    proxy = make_proxy(printer, PRINTER_PROFILE="zpl", PROBE_INTERVAL=0, **EXPOSED)
    assert (await route(proxy).describe()).obstacle is None
    printing = asyncio.create_task(print_on(route(proxy), staged(tmp_path, LABEL * 20_000)))
    await asyncio.to_thread(eventually, lambda: printer.jobs)
    printer.power_off()
    assert (await printing).result is Result.UNKNOWN
    assert proxy.sealed(1)[0].job.state is State.UNKNOWN_PRINT_STATE

    outcome = await print_on(route(proxy), staged(tmp_path, LABEL))
    assert (outcome.result, outcome.transient) == (Result.FAILED, True)
    assert (await route(proxy).describe()).reasons == ("offline-report",)
    proxy.stop()
    assert (await print_on(route(proxy), staged(tmp_path, LABEL))).result is Result.FAILED
    assert not (await route(proxy).describe()).accepting_jobs


async def test_store_forward_accepts_for_a_printer_that_is_off(make_proxy, printer, tmp_path):
    printer.power_off()
    proxy = make_proxy(printer, PRINTER_PROFILE="zpl", DELIVERY_MODE="store_forward", **EXPOSED)
    assert (await print_on(route(proxy), staged(tmp_path, LABEL))).result is Result.ACCEPTED
    printer.power_on()
    eventually(lambda: printer.jobs == [LABEL])


async def test_copies_count_towards_the_size_limit(make_proxy, printer, tmp_path):
    proxy = make_proxy(printer, start=False, PRINTER_PROFILE="zpl", MAX_JOB_BYTES=100, **EXPOSED)
    with pytest.raises(JobRefusedError, match="MAX_JOB_BYTES is 100"):
        await route(proxy).prepare(staged(tmp_path, LABEL, copies=3))


@pytest.mark.parametrize(
    ("profile", "dots", "ending"),
    [("", 576, b"\x1dVB\x00"), ("TM-T88V", 512, b"\x1dVB\x00"), ("POS-5890", 384, b"\x1bd\x05")],
)
async def test_the_profile_sets_width_and_cut(make_proxy, printer, tmp_path, profile, dots, ending):
    proxy = make_proxy(printer, start=False, PRINTER_PROFILE=profile, **EXPOSED)
    raster = (await route(proxy).prepare(staged(tmp_path, pdf()))).document.read_bytes()
    assert raster[6] * 8 == dots and raster.endswith(ending)


@pytest.mark.parametrize(("paper_mm", "dots"), [(80, 512), (58, 360)])
async def test_with_no_profile_the_printers_name_sets_the_width(
    make_proxy, make_printer, tmp_path, paper_mm, dots
):
    proxy = make_proxy(make_printer(escpos_model="TM-T88V"), PDF_WIDTH_MM=paper_mm, **EXPOSED)
    raster = (await route(proxy).prepare(staged(tmp_path, pdf()))).document.read_bytes()
    assert raster[6] * 8 == dots


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"REMOTE_PRINTERS": "proxy-002"}, "not a configured printer"),
        ({"REMOTE_PRINTERS": "Office"}, "cups:Office"),
        ({"REMOTE_PRINTERS": "cups:a/b"}, "lpstat"),
        ({"REMOTE_PRINTERS": "cups:Office,cups:office"}, "repeats"),
        ({"REMOTE_ZPL_QUEUES": "Labels"}, "add cups:Labels"),
        ({"CUPS_SERVER": "http://localhost"}, "HOST"),
        ({"CONTROL_REFRESH_INTERVAL": 4}, "equal to 5"),
        ({"REMOTE_PRINTERS": "proxy-001", "PRINTER_PROFILE": "TM-U220"}, "cannot print"),
    ],
)
def test_bad_settings(make_proxy, printer, keys, reason):
    with pytest.raises(ConfigError, match=reason):
        exposed_printers(make_proxy(printer, start=False, **keys).settings)


def test_nothing_is_exposed_by_default_and_spelling_is_forgiven(make_proxy, printer):
    proxy = make_proxy(printer, start=False)
    assert not exposed_printers(proxy.settings).destinations
    proxy.configure(REMOTE_PRINTERS=" Proxy-001 , CUPS: Office,")
    assert list(exposed_printers(proxy.settings).destinations) == ["proxy-001", "cups:Office"]


async def test_an_empty_printer_is_not_offered_as_idle(make_proxy, printer):
    destination = route(proxy := make_proxy(printer, PROBE_INTERVAL=0.2, **EXPOSED))
    printer.set_paper("out")
    eventually(lambda: proxy.alerts() == ["paper_out"])
    empty = await destination.describe()
    assert "media-empty-error" in empty.reasons and not empty.accepting_jobs
    printer.set_paper("ok")
    eventually(lambda: proxy.alerts() == [])
    assert (await destination.describe()).accepting_jobs
