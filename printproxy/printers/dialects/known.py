"""The dialects, and which of them a printer's profile names."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from printproxy.printers.dialects.dialect import Dialect, Status
from printproxy.printers.dialects.escpos import status as escpos_status
from printproxy.printers.dialects.escpos.follower import EscposFollower
from printproxy.printers.dialects.escpos.maker_writers import BematechWriter, DarumaWriter
from printproxy.printers.dialects.escpos.writer import EscposWriter
from printproxy.printers.dialects.follower import Follower
from printproxy.printers.dialects.star import status as star_status
from printproxy.printers.dialects.star.follower import StarFollower
from printproxy.printers.dialects.star.writer import ImpactWriter, RasterWriter, StarWriter
from printproxy.settings.proxy import ZPL_PROFILE
from renderers.escpos import makers
from renderers.options import RenderOptions, command_set_of
from renderers.star.commands import IMPACT, RASTER, THERMAL, TITLES
from renderers.star.detection import Verdict, verdict_on

_NEVER_ASKED = Status(
    request=re.compile(rb"(?!)"),
    questions=lambda health: iter(()),
    answers_question=lambda reply: False,
    count_answers=lambda reply: 0,
    decode=lambda request, reply: iter(()),
)

ESCPOS = Dialect("escpos", "ESC/POS", "escpos", escpos_status.STATUS, EscposFollower, EscposWriter)
ZPL = Dialect(ZPL_PROFILE, "ZPL", ZPL_PROFILE, _NEVER_ASKED, Follower, None)
STAR = Dialect(THERMAL, TITLES[THERMAL], "star", star_status.STATUS, StarFollower, StarWriter)
STAR_RASTER = replace(STAR, name=RASTER, title=TITLES[RASTER], writer=RasterWriter)
STAR_IMPACT = replace(STAR, name=IMPACT, title=TITLES[IMPACT], writer=ImpactWriter)
_MAKERS = {
    maker: replace(
        ESCPOS,
        name=maker.lower(),
        title=maker,
        follower=partial(EscposFollower, makers.PROFILES[maker]),
        writer=writer,
    )
    for maker, writer in ((makers.BEMATECH, BematechWriter), (makers.DARUMA, DarumaWriter))
}
BY_NAME = {
    dialect.name: dialect
    for dialect in (ESCPOS, ZPL, STAR, STAR_RASTER, STAR_IMPACT, *_MAKERS.values())
}

NEEDS_PROFILE = (
    "it is a Star printer of unknown model: set its PRINTER_PROFILE to star-raster for a TSP100 "
    "up to the III, star-impact for an SP500 or SP700, and otherwise star"
)


def of_profile(profile: str | None) -> Dialect | None:
    """None if PRINTER_PROFILE leaves the command set to be told from the stream."""
    if profile == ZPL_PROFILE:
        return ZPL
    return _MAKERS.get(makers.of_profile(profile)) or BY_NAME.get(command_set_of(profile) or "")


def of_star_model(model: str) -> Dialect:
    if re.match(r"TSP1\d\d(?! ?IV)", model):
        return STAR_RASTER
    return STAR_IMPACT if re.match(r"SP\d", model) else STAR


def has_narrow_head(name: str) -> bool:
    """These Epson models print 512 dots on 80 mm paper, where nearly all others print 576."""
    return bool(re.search(r"TM-(?:T88|T70|T90|H6000)", name))


def options_for(configured: RenderOptions, is_narrow: bool) -> RenderOptions:
    """A narrow head is given the paper on which others have as many dots: 512, or 360 on 58 mm."""
    paper = configured.paper_width_mm
    narrowed = min(paper, 72 if paper > 60 else 55)
    return replace(configured, paper_width_mm=narrowed) if is_narrow else configured


def of_device(profile: str | None, report: Mapping[str, Any] | None) -> Dialect:
    """From the daemon's report on its route, if there is one."""
    return of_profile(profile) or BY_NAME.get((report or {}).get("command_set", ""), ESCPOS)


def of_verdict(verdict: Verdict | None, assumed: Dialect) -> Dialect | None:
    """The dialect that a stream has shown beyond doubt."""
    if not (verdict and verdict.is_sure):
        return None
    shown = BY_NAME[verdict.command_set]
    return assumed if shown is ESCPOS and assumed.family == ESCPOS.family else shown


def of_job(job: bytes, assumed: Dialect) -> Dialect:
    """The dialect that a whole job shows, or else `assumed`."""
    return of_verdict(verdict_on(job, assumed.name), assumed) or assumed
