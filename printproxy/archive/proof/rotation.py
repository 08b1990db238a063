"""Replaces the key. Until the new file is in place nothing has changed; from then on all has."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from printproxy.archive.ledger import tail
from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.keys import Keyring, load_keyring, replace_key
from printproxy.archive.ledger.layout import Layout, all_layouts
from printproxy.archive.ledger.store import Store
from printproxy.archive.ledger.writer import Ledger
from printproxy.archive.spool.sealing import seal
from printproxy.archive.spool.spool import Spool
from printproxy.archive.storage import exclusive_use, nearest_existing
from printproxy.settings import Settings
from printproxy.system import disk
from printproxy.system.errors import PrintProxyError


def rotate_key(settings: Settings, actor: Actor) -> Keyring:
    """Needs the daemon stopped. Other writers wait at the ledgers' locks, then find a new key."""
    with ExitStack() as held:
        with _as_archive_owner(settings):
            held.enter_context(exclusive_use(settings))
        old = load_keyring(settings)
        with _as_archive_owner(settings):
            tail.check_key(settings, old)
            _seal_leftovers(settings, old)
            layouts, ends = all_layouts(settings), {}
            for layout in layouts:
                held.enter_context(Store(layout, old).committing())
                disk.flush_folder(layout.data)  # no earlier head will be believed
                end = tail.inspect(layout, old)
                ends[layout.name] = end.seq, end.hash
        new = old.rotated(ends)
        replace_key(settings.hmac_key_file, new.current)
        with _as_archive_owner(settings):
            for layout in layouts:
                with disk.opened_folder(layout.data) as folder:
                    facts = {"retired": old.current.id, **actor.to_fields()}
                    Ledger(layout, new, folder).append("rotate", facts)
    return new


def _seal_leftovers(settings: Settings, keyring: Keyring) -> None:
    """Jobs that a crash left in the spool are signed with the key that is about to retire."""
    for folder in settings.spool_dir.iterdir():
        layout = Layout.of(settings, folder.name)
        if not layout.receiving.is_dir():
            continue
        with closing(Spool(layout, keyring)) as spool:
            for finished in spool.leftovers():
                job = seal(Store(layout, keyring), finished)
                if finished.slot:
                    spool.release(finished.slot, job)
        if spool.unread:
            raise PrintProxyError(f"the key was not changed, because {spool.unread}")
        disk.flush_folder(layout.receiving)


@contextmanager
def _as_archive_owner(settings: Settings) -> Iterator[None]:
    """Only for a while, because the key file is root's."""
    owner = nearest_existing(settings.data_dir).stat()
    with ExitStack() as undo:
        if os.geteuid() == 0:
            undo.callback(os.setegid, os.getegid())
            os.setegid(owner.st_gid)
            undo.callback(os.seteuid, 0)
            os.seteuid(owner.st_uid)
        yield
