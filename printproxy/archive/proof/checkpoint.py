"""A signed statement of where every ledger stands, which exposes a later rollback or rewrite."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from printproxy.archive.ledger import reader
from printproxy.archive.ledger.chain import Chain
from printproxy.archive.ledger.findings import Finding
from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.ledger.layout import Layout, all_layouts
from printproxy.archive.ledger.records import Record
from printproxy.archive.ledger.store import Store
from printproxy.archive.proof import signing
from printproxy.archive.proof.inspection import DamageError, durable_end, faults_of
from printproxy.archive.upkeep.verify import Progress, verify
from printproxy.settings import Settings
from printproxy.system import clock
from printproxy.system.errors import PrintProxyError


class Position(BaseModel, frozen=True):
    """A record, whose hash stands for all those before it."""

    seq: int
    hash: str
    size: int  # of the ledger up to here: where to look first

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(seq=record.seq, hash=record.hash, size=record.end)


class Checkpoint(signing.Statement):
    TYPE = "checkpoint"
    ledgers: dict[str, Position]


def make_checkpoint(
    settings: Settings, keyring: Keyring, progress: Progress = lambda *_: None
) -> bytes:
    # The ends come first, so that verification covers at least what is signed.
    ledgers = {}
    for layout in all_layouts(settings):
        end = durable_end(Store(layout, keyring))
        for fault in faults_of(layout, end):
            raise DamageError(fault)
        if end.size:
            ledgers[layout.name] = Position(seq=end.seq, hash=end.hash, size=end.size)
    for finding in verify(settings, keyring, progress).new:
        raise DamageError(finding)
    if not ledgers:
        raise PrintProxyError("there is nothing to sign: the archive has no ledger yet")
    return signing.sign(keyring, Checkpoint(ledgers=ledgers))


def read_checkpoint(path: Path, keyring: Keyring) -> Checkpoint:
    checkpoint = signing.read_signed(signing.read_small_file(path), Checkpoint, str(path))
    own = signing.lineage(keyring)
    if own[-1] in checkpoint.keys[:-1]:
        raise signing.ProofError(
            f"{path} was signed after a rotation that HMAC_KEY_FILE knows nothing of: "
            "the key has been rolled back"
        )
    if checkpoint.keys != own[: len(checkpoint.keys)]:
        raise signing.ProofError(
            f"{path} was signed with key {signing.fingerprint(checkpoint.keys[-1])}, which is not "
            "this site's: it is from another site, or the archive was replaced along with its key"
        )
    return checkpoint


def missing_history(settings: Settings, keyring: Keyring, checkpoint: Checkpoint) -> list[Finding]:
    """`repair` cannot acknowledge these: only what it had acknowledged by then is excused."""
    findings = []
    for name, position in checkpoint.ledgers.items():
        if lack := _what_lacks(Layout.of(settings, name), keyring, position):
            when = clock.local(checkpoint.at)
            findings.append(Finding(name, f"the history signed on {when} is not there: {lack}"))
    return findings


def contains(layout: Layout, position: Position) -> bool:
    """Whether that record is there. It is for `verify` to say whether those before it are."""
    if reader.Cursor(position.size, position.hash).holds_in(layout.ledger):
        return True
    alike = reader.records(layout.ledger, containing=b'"seq":%d,' % position.seq)
    return any(record.hash == position.hash for record in alike)


def _what_lacks(layout: Layout, keyring: Keyring, position: Position) -> str | None:
    chain, last = Chain(layout.name, keyring), 0
    unexcused: dict[str, Finding] = {}
    for _, line in reader.lines(layout.ledger):
        record, finding = chain.check(line)
        if finding:
            unexcused[finding.fingerprint] = finding
        if not record:
            continue
        for fingerprint in record.fields["findings"] if record.type == "repair" else ():
            unexcused.pop(fingerprint, None)
        if record.hash == position.hash:
            return next((found.problem for found in unexcused.values()), None)
        last = max(last, record.seq)
    if last < position.seq:
        return f"the ledger had {position.seq:,} records then, and has {last:,} now"
    return f"record {position.seq:,} is not the one that was signed"
