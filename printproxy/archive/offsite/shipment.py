"""Fills packs and sends each, then the checkpoint that makes it part of the copy.

A checkpoint has two positions for each ledger. `copied` is how far its lines are off site.
`vouched` is how far the site signs for them, which stops moving while damage is unacknowledged.
"""

import hashlib
import io
from collections import defaultdict
from collections.abc import Callable

from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.offsite.batch import (
    DAMAGE,
    DAMAGE_LIST,
    Batch,
    Blob,
    Damage,
    Pack,
    checkpoint_name,
)
from printproxy.archive.offsite.bucket import Bucket
from printproxy.archive.offsite.history import History
from printproxy.archive.proof import signing

# Before compression. An outage wastes one pack at most, and a slow line still finishes one.
PACK_BYTES = 16 << 20


class Shipment:
    def __init__(
        self, bucket: Bucket, keyring: Keyring, history: History, sent: Callable[[int, str], object]
    ) -> None:
        self._bucket, self._keyring, self._sent = bucket, keyring, sent
        self._last, self._number = history.last, history.highest
        self._digest = history.links[-1].digest if history.links else None
        self.vouched = dict(self._last.ledgers) if self._last else {}
        self.copied = dict(self._last.copied) if self._last else {}
        listed = self._last.open_damage(bucket) if self._last else []
        if listed is None:
            # The stored list is lost, so assume damage wherever the two positions differ. The
            # copier then reads that part again, and finds whatever is really there.
            listed = [
                Damage(printer=name, problem="the stored list of damage is lost")
                for name in self.copied
                if self.copied[name] != self.vouched.get(name)
            ]
        self._listed = listed
        # By printer, then by the file's path or else the problem.
        self.damage: defaultdict[str, dict[str, Damage]] = defaultdict(dict)
        for damage in listed:
            self.damage[damage.printer][damage.path or damage.problem] = damage
        self.pack, self.bytes_sent = Pack(), 0

    def open_damage(self) -> list[Damage]:
        return [damage for found in self.damage.values() for damage in found.values()]

    def make_room(self) -> None:
        if self.pack.size >= PACK_BYTES:
            self.send(unfinished=True)

    def send(self, *, unfinished: bool) -> None:
        """Does nothing if nothing has changed."""
        last, damage = self._last, self.open_damage()
        self.vouched |= {name: at for name, at in self.copied.items() if not self.damage[name]}
        is_same = set(damage) == set(self._listed) and not (last and last.unfinished)
        if not self.pack and is_same and (not last or last.ledgers == self.vouched):
            return
        number, listing = self._number + 1, None
        if damage:
            content = io.BytesIO(DAMAGE_LIST.dump_json(damage))
            unchanged = last and set(damage) == set(self._listed) and last.damage
            listing = unchanged or Blob.upload(self._bucket, f"{DAMAGE}{{}}.json", content)
        batch = Batch(
            site=self._bucket.site,
            number=number,
            previous=self._digest,
            ledgers=dict(self.vouched),
            copied=dict(self.copied),
            pack=self.pack.upload(self._bucket, number) if self.pack else None,
            damage=listing,
            unfinished=unfinished,
        )
        signed = signing.sign(self._keyring, batch)
        self._bucket.create(checkpoint_name(number), io.BytesIO(signed))
        self._last, self._number, self._listed = batch, number, damage
        self._digest = hashlib.sha256(signed).hexdigest()
        self.pack = Pack()
        self.bytes_sent += len(signed) + (batch.pack.size if batch.pack else 0)
        self._sent(number, self._digest)
