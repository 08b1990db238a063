import sqlite3
import stat

import pytest

from printproxy.remote.jobs.job import Outcome, Result
from printproxy.remote.jobs.journal import FILE_NAME, Admission, Journal, Stage, StageError
from printproxy.remote.jobs.outbox import Message
from printproxy.system.errors import PrintProxyError

ACCEPTED = Outcome(Result.ACCEPTED, "taken", "7")
FAILED = Outcome(Result.FAILED, "refused", transient=True)


def event(name, job="a"):
    return Message(name, "event", job, {"status": name})


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path, "peer") as journal:
        yield journal


async def test_a_job_and_its_reports_survive_reopening(tmp_path):
    with Journal(tmp_path, "peer") as journal:
        await journal.admit("a", "hash", {"title": "é"}, event("received"))
        await journal.begin_submission("a", "proxy-001", event("submitting"))
    with Journal(tmp_path, "peer") as journal:
        (entry,) = await journal.unfinished()
        assert (entry.stage, entry.printer_id, entry.attempts) == (Stage.SUBMITTING, "proxy-001", 1)
        assert entry.details == {"title": "é"}
        await journal.finish("a", ACCEPTED, event("done"))
        assert await journal.unfinished() == []
        assert (await journal.get("a")).outcome == ACCEPTED
        assert await journal.outbox.pending() == [*map(event, ["received", "submitting", "done"])]


async def test_a_known_id_changes_nothing(journal):
    assert (await journal.admit("a", "hash"))[0] is Admission.NEW
    assert (await journal.admit("a", "hash", report=event("x")))[0] is Admission.REPEAT
    admission, entry = await journal.admit("a", "other", report=event("y"))
    assert (admission, entry.fingerprint) == (Admission.CONFLICT, "hash")
    assert await journal.outbox.pending() == []


async def test_only_proof_of_failure_allows_a_second_submission(journal):
    await journal.admit("a", "hash")
    await journal.begin_submission("a", "p")
    with pytest.raises(StageError):
        await journal.begin_submission("a", "p", event("again"))
    for outcome in (ACCEPTED, Outcome(Result.UNKNOWN, "timeout")):
        with pytest.raises(StageError):
            await journal.allow_retry("a", outcome)
    await journal.allow_retry("a", FAILED)
    assert (await journal.begin_submission("a", "q")).attempts == 2
    await journal.finish("a", ACCEPTED)
    for step in (journal.finish("a", FAILED), journal.allow_retry("a", FAILED)):
        with pytest.raises(StageError):
            await step
    assert await journal.outbox.pending() == []


async def test_peers_share_the_file_and_nothing_else(journal, tmp_path):
    await journal.admit("a", "hash", report=event("x"))
    await journal.remember("key", 1)
    with Journal(tmp_path, "other") as other:
        assert (await other.admit("a", "hash"))[0] is Admission.NEW
        assert (await other.outbox.pending(), await other.recall("key")) == ([], None)
        assert other.remote_id("a") != journal.remote_id("a")
    with pytest.raises(PrintProxyError, match="another process"):
        Journal(tmp_path, "peer")


async def test_a_retired_message_blocks_no_other(journal):
    for name in "xyz":
        await journal.outbox.post(event(name))
    await journal.outbox.retire("x", "409")
    await journal.outbox.acknowledge("y")
    assert await journal.outbox.pending() == [event("z")]
    assert await journal.outbox.retired() == [(event("x"), "409")]


async def test_expiry_spares_recent_unfinished_and_unreported_jobs(journal):
    for job in ("old", "unreported", "unfinished"):
        await journal.admit(job, "hash")
    await journal.finish("old", ACCEPTED)
    await journal.finish("unreported", ACCEPTED, event("done", "unreported"))
    await journal.expire(3600)
    assert await journal.get("old")
    await journal.expire(-1)
    assert not await journal.get("old")
    assert await journal.get("unreported") and await journal.get("unfinished")


async def test_notes(journal):
    await journal.remember("command/1", {"a": 1}, event("receipt"))
    await journal.remember("command/2", 0)
    await journal.remember("x/command/3", 1)
    assert await journal.recall_all("command/") == {"command/1": {"a": 1}, "command/2": 0}
    await journal.remember("command/1", None)
    assert await journal.recall("command/1") is None
    assert await journal.outbox.pending() == [event("receipt")]


async def test_documents_are_private_and_do_not_outlast_their_job(tmp_path):
    with Journal(tmp_path, "peer") as journal:
        finished, interrupted = journal.document_path("../../a"), journal.document_path("b")
        for path in (finished, interrupted):
            path.write_bytes(b"x")
            assert path.resolve().is_relative_to(tmp_path / "staging")
            assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
        await journal.admit("../../a", "hash")
        await journal.finish("../../a", FAILED)
        assert (finished.exists(), interrupted.exists()) == (False, True)
    with Journal(tmp_path, "peer"):
        assert not interrupted.exists()
    assert stat.S_IMODE((tmp_path / FILE_NAME).stat().st_mode) == 0o600


def test_a_newer_or_damaged_journal_is_refused(tmp_path):
    sqlite3.connect(tmp_path / FILE_NAME).execute("PRAGMA user_version=2").connection.close()
    with pytest.raises(PrintProxyError, match="has format 2"):
        Journal(tmp_path, "peer")
    (tmp_path / FILE_NAME).write_bytes(b"garbage" * 100)
    with pytest.raises(PrintProxyError, match="not a database"):
        Journal(tmp_path, "other")
