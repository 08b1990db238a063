import re
from pathlib import Path
from typing import Annotated

import typer

from printproxy.fleet.notices import conditions, silence_of
from printproxy.fleet.sites import read_sites
from printproxy.system import extras
from printproxy.system.commandline import AsJson
from printproxy.system.errors import UsageError
from printproxy.system.terminal import counted, say, say_json
from printproxyctl.fleet.shared import HOME, Home, Tables, notice_lines, place_of, site_fields
from printproxyctl.output import progress_bar


def command(
    ctx: typer.Context,
    keys: Annotated[
        Path,
        typer.Argument(
            metavar="KEYS", exists=True, file_okay=False, help="A folder with each SITE.pem."
        ),
    ],
    shard: Annotated[
        str, typer.Option(metavar="N/OF", help="Only this share of the sites, as 2/4.")
    ] = "1/1",
    home: Home = HOME,
    tables: Tables = None,
    as_json: AsJson = False,
) -> None:
    """Verify what is new in each site's copy, and write it to the tables.

    It exits 1 if a site fails verification, has no key, could not be read, or has sent nothing for
    OFFSITE_STALE_HOURS.
    """
    extras.require("fleet")
    from printproxy.archive.offsite.access import load_access
    from printproxy.archive.offsite.bucket import Bucket
    from printproxy.archive.offsite.sites import read_site_keys
    from printproxy.fleet.sync import Shard, Sync

    share = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", shard)
    if not (share and 1 <= int(share[1]) <= int(share[2])):
        raise UsageError(f"cannot read --shard {shard!r}: write 2/4 for the second of four")
    access, known, place = load_access(ctx.obj), read_site_keys([keys]), place_of(ctx, home, tables)
    with progress_bar() as progress:
        sync = Sync(
            Bucket(access), known, home.expanduser().absolute() / "mirrors", place, progress
        )
        done = sync.run(Shard(int(share[1]), int(share[2])))
    records = {site.name: site for site in read_sites(place)}  # a successor may be in another shard
    records |= {one.record.name: one.record for one in done}
    of_all = {it.site.name: it for it in conditions(list(records.values()), "en")}
    found = [(one, of_all[one.record.name]) for one in done]
    failed = [
        site.name
        for site in (condition.site for _, condition in found)
        if site.flaws
        or site.error
        or not site.has_key
        or (silence_of(site) > access.offsite_stale_hours * 3600 and not site.goes_on_as)
    ]
    if as_json:
        say_json(
            [
                {
                    **site_fields(it),
                    "ok": one.record.name not in failed,
                    "packs": one.packs,
                    "days": one.days,
                }
                for one, it in found
            ]
        )
    else:
        for one, condition in found:
            if one.packs or one.days:
                work = f"read {counted(one.packs, 'pack')}, wrote {counted(one.days, 'day')}"
                say(f"{one.record.name}: {work}.")
            for line in notice_lines(condition):
                say(line)
        say(f"{len(done) - len(failed)} of {counted(len(done), 'site')} synced to {place}.")
    if failed:
        raise typer.Exit(1)
