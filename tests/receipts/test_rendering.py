"""The path from the archive to text and PDF. The renderer has its own tests."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest

from printproxy.archive.ledger import records
from printproxy.receipts.rendering import backlog
from printproxy.receipts.rendering.renderer import Renderer, Start
from renderers.options import RenderOptions
from tests.archiving import archive_job
from tests.programs import need
from tests.receipts.shelf import Shelf
from tests.rig import eventually, receipt

GREEK_PAGE, ALPHA = b"\x1bt\x0e", "Α".encode("cp737")
DEFINE_LOGO = b"\x1cq\x01\x02\x00\x02\x00" + b"\xff" * 32
PRINT_LOGO = b"\x1b@\x1cp\x01\x00Grazie\n\x1dV\x00"


def text(entry):
    return entry.path(".PULITO.txt").read_text()


def workers(pid):
    found = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                if b"printproxy.worker" in Path(f"/proc/{child}/cmdline").read_bytes():
                    found.append(int(child))
    return found


def test_each_copy_is_written_and_hashed_by_a_confined_worker(make_proxy, printer):
    proxy = make_proxy(printer)
    proxy.send(receipt("Tavolo 12"))
    [entry] = proxy.rendered(1)
    assert sorted(entry.files) == [".PULITO.txt", ".json", ".pdf", ".raw", ".txt"]
    assert "Tavolo 12" in text(entry) and "GS V" in entry.path(".txt").read_text()
    assert "Tavolo 12" in subprocess.check_output(
        [need("pdftotext"), entry.path(".pdf"), "-"], text=True
    )
    rendering = json.loads(entry.path(".json").read_text())["rendering"]
    assert (rendering["status"], rendering["cuts"]) == ("complete", 1)
    assert not proxy.findings()
    [worker] = workers(proxy.process.pid)
    assert os.sched_getscheduler(worker) == os.SCHED_IDLE
    assert str(1 << 30) in Path(f"/proc/{worker}/limits").read_text()


def test_a_backlog_survives_restarts_and_nothing_is_rendered_twice(make_proxy, printer):
    proxy = make_proxy(printer, rendering=False, SAVE_PDF=False, ENABLE_READABLE_DUMP=False)
    for n in range(3):
        proxy.send(receipt(n))
    proxy.sealed(3)
    proxy.kill()
    assert not proxy.records("render")
    proxy.configure(MIN_FREE_DISK_MB=1)
    proxy.start().rendered(3)
    proxy.kill()
    proxy.start().send(receipt(3))
    assert sorted(proxy.rendered(4)[-1].files) == [".PULITO.txt", ".json", ".raw"]
    assert len(proxy.records("render")) == 4


def test_without_its_cache_the_backlog_reads_only_recent_history(tmp_path, monkeypatch):
    shelf = Shelf(tmp_path, SAVE_PDF=False, ENABLE_READABLE_DUMP=False)
    monkeypatch.setattr(backlog, "REPLAYED_RECORDS", 4)

    def render_all():
        jobs = backlog.Backlog(shelf.store(), RenderOptions())  # its cache is never saved
        with Renderer(shelf.settings) as renderer:
            while jobs.step(renderer):
                pass

    for _ in range(100):
        shelf.seal(b"old\n")
    render_all()
    shelf.seal(GREEK_PAGE + b"recent\n")
    render_all()
    shelf.seal(ALPHA + b"\n")
    with mock.patch.object(records, "parse", wraps=records.parse) as parse:
        render_all()
    assert 0 < parse.call_count < 40
    assert len(shelf.records("render")) == 102
    assert text(shelf.entries()[-1]) == "Α\n"


def test_modes_and_cut_off_commands_carry_over_a_job_boundary(make_proxy, printer):
    proxy = make_proxy(printer, IDLE_TIMEOUT=0.2)
    with proxy.connect() as till:
        till.sendall(b"\x1b@" + GREEK_PAGE + b"First\n\x1dV\x00Second\n\x1b")
        proxy.sealed(1)
        till.sendall(b"E\x01" + ALPHA + b"-end\n\x1dV\x00")
    second = proxy.rendered(2)[1]
    before = text(second)
    assert "Second" in before and "\nΑ-end" in before and "First" not in before

    raw, pdf = second.raw(), second.path(".pdf").read_bytes()
    assert proxy.ctl("rerender", second.job.job_id, "--reason", "check").returncode == 0
    again = proxy.entries()[1]
    assert (text(again), again.raw(), again.path(".pdf").read_bytes()) == (before, raw, pdf)
    assert again.history[-1].fields["rerender"] and not proxy.findings()


def test_a_stored_logo_is_known_to_later_connections_and_to_rerender(make_proxy, printer):
    proxy = make_proxy(printer)
    for job in (PRINT_LOGO, DEFINE_LOGO, PRINT_LOGO):
        proxy.send(job)
    unknown, _, known = (entry.files.get(".pdf") for entry in proxy.rendered(3))
    assert unknown != known
    assert [job["client_bytes"] for job in proxy.ctl_json("jobs")] == [len(PRINT_LOGO)] * 2
    assert proxy.ctl("rerender", "--since", "yesterday").returncode == 0
    assert [entry.files.get(".pdf") for entry in proxy.entries()] == [unknown, None, known]


def test_rerender_uses_todays_settings_and_never_hides_damage(make_proxy, printer):
    proxy = make_proxy(printer)
    proxy.send(ALPHA + b"\n")
    [entry] = proxy.rendered(1)
    proxy.configure(DEFAULT_CODEPAGE="cp737")
    entry.path(".PULITO.txt").write_text("edited")
    assert proxy.ctl("rerender", entry.job.job_id).returncode == 1
    assert text(entry) == "edited"
    proxy.ctl("repair", "--reason", "seen")
    assert proxy.ctl("rerender", entry.job.job_id).returncode == 0
    assert text(entry).strip() == "Α"
    assert proxy.ctl("verify").returncode == 0


@pytest.mark.parametrize("mishap", ["hangs", "dies"])
def test_a_worker_that_hangs_or_dies_costs_no_more_than_that_copy(
    make_proxy, printer, monkeypatch, mishap
):
    proxy = make_proxy(printer, start=False)
    store, options = proxy.store(), RenderOptions()
    jobs = [archive_job(store, receipt(n)) for n in range(3)]
    with Renderer(proxy.settings) as renderer:

        def render(job):
            return renderer.render(store, job, Start(options)).result

        assert render(jobs[0]).status == "complete"
        if mishap == "hangs":
            with monkeypatch.context() as hurried:
                hurried.setattr("printproxy.system.workers.TASK_SECONDS", 0.01)
                slow = archive_job(store, receipt("Long", rows=50_000))
                assert "took more than" in render(slow).errors[0]
            assert proxy.entries()[-1].job.state == "SENT_UNCONFIRMED"
        else:
            for worker in eventually(lambda: workers(os.getpid())):
                os.kill(worker, signal.SIGKILL)
        assert render(jobs[1]).status == "complete"
    assert not proxy.findings()
