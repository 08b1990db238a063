"""Puts together the history of a printer that a change of address once split in two."""

from printproxy.actions.site import Site
from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.queue import backlog
from printproxy.system.errors import PrintProxyError, UsageError


def join(site: Site, actor: Actor, archive: str, into: str | None) -> Layout:
    """One record is added to the old archive, and nothing is moved. With None, it is undone."""
    settings, old = site.settings, _former_archive(site, archive)
    target = settings.archives_of(into)[0] if into else None
    if target == old.name:
        raise UsageError(f"{archive!r} cannot be joined into itself")
    if target and backlog(site.store(old)):
        raise PrintProxyError(
            f"{old.name} has tickets in its queue, which would never be sent: see "
            "`printproxyctl queue`, and drop them with `printproxyctl cancel`"
        )
    site.store(old).record("join", {"into": target, **actor.to_fields()})
    return old


def former_archives(site: Site) -> list[Layout]:
    in_use = {route.archive_name for route in site.settings.proxy_configs}
    return [one for one in site.layouts() if one.is_a_printers and one.name not in in_use]


def _former_archive(site: Site, wanted: str) -> Layout:
    former = {layout.name: layout for layout in former_archives(site)}
    if (name := wanted if wanted in former else site.settings.archives_of(wanted)[0]) in former:
        return former[name]
    raise UsageError(
        f"{wanted!r} is the archive that {site.settings.printer_label(name)} uses now. "
        f"Name one that is no longer used: {', '.join(former) or 'there is none'}"
    )
