"""Destinations as a test's config file describes them."""

from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.listing import newest_first
from printproxy.remote.jobs.job import Format, PrintOptions, RemoteJob

LABEL = b"^XA^FO20,20^A0N,40,40^FDCaff\xc3\xa8^FS^XZ\r\n"


def staged(folder, document, remote_id="peer/1", title="Order", **options):
    (path := folder / "document").write_bytes(document)
    kind = Format.ZPL if document.startswith(b"^XA") else Format.PDF
    return RemoteJob(remote_id, title, kind, path, PrintOptions(**options))


async def print_on(destination, job, timeout=None):
    return await destination.submit(await destination.prepare(job), timeout)


def cups_entries(proxy):
    return list(newest_first(Layout.of(proxy.settings, "cups")))[::-1]
