import socket
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest

from emulator.printer import Printer
from tests.released.unpacked import UnpackedSite
from tests.rig import eventually


@pytest.fixture
def stored(tmp_path):
    """The folder that the archive is unpacked in."""
    with tarfile.open(Path(__file__).with_name("491d1b2.tar.xz")) as archive:
        # Python has no filters before 3.11.4, and from 3.12 on it warns unless one is chosen.
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)
        archive.extractall(tmp_path)
    return tmp_path


@pytest.fixture
def shop(stored, cleanup):
    return UnpackedSite(stored / "shop", 2, cleanup)


@pytest.fixture
def kiosk(stored, cleanup):
    return UnpackedSite(stored / "kiosk", 1, cleanup)


@pytest.fixture
def printers(cleanup):
    """The stored sites' printers, by name.

    Ledgers and journals are bound to their addresses, so tests that use those take turns. The
    lock is an abstract socket, which every test process sees and which goes when its owner dies.
    """
    lock = cleanup.enter_context(socket.socket(socket.AF_UNIX))

    def take_turn():
        with suppress(OSError):
            lock.bind("\0printproxy-tests-released")
            return True
        return False

    eventually(take_turn, 120)
    return {
        "Kitchen": cleanup.enter_context(Printer(host="127.91.49.11", port=9100)),
        "Bar": cleanup.enter_context(Printer(host="127.91.49.12", port=9101)),
        "Counter": cleanup.enter_context(Printer(host="127.91.49.13", port=9101)),
    }
